// A Yosys mapping rule. Its own rule for a look-up is compiled anew for every content of a LUT.
(* techmap_celltype = "$shiftx" *)
module look_up(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH - 1:0] A;
  input [B_WIDTH - 1:0] B;
  output [Y_WIDTH - 1:0] Y;
  generate
    if (B_SIGNED || Y_WIDTH != 1 || B_WIDTH > 16 || A_WIDTH != 2 ** B_WIDTH)
      wire _TECHMAP_FAIL_ = 1;
    else
      \$bmux #(.WIDTH(1), .S_WIDTH(B_WIDTH)) mux(.A(A), .S(B), .Y(Y));
  endgenerate
endmodule
