
`timescale 1ns / 1ns
// Plays words from a file into the core until `cycle` reaches `goal`, and keeps the first fault.
module <<player>>;
  reg start = 0, clk = 0;
  integer goal = 0, cycle = 0, results = 0, first_result = -1, fault = -1, file, length;
  reg [<<word_top>>:0] word;
  wire [<<output_top>>:0] outputs;
  reg [<<output_top>>:0] found = 0;
  wire [<<output_top>>:0] expected = {<<expected>>};

  <<top>> core(<<connections>>);
  // A 1 above as many zeros as the port has bits.
  <<sizes>>

  initial begin
    file = $fopen("words", "rb");
    length = $fread(word, file);
  end

  always @(posedge clk) begin
    if (first_result < 0 && cycle >= <<first_sample>> && outputs[0] === 1) first_result <= cycle;
    if (word[<<compare>>]) begin
      if (fault < 0 && (expected[0] ? outputs !== expected : outputs[0] !== 0)) begin
        fault <= cycle;
        found <= outputs;
      end
      results <= results + expected[0];
    end
    cycle <= cycle + 1;
  end

`ifdef VERILATOR
  // A whole block passes in one time step, since each step costs a round of cocotb's callbacks.
  always @(posedge clk or negedge clk or posedge start) if (clk || cycle != goal) clk <= !clk;
  reg [<<word_top>>:0] block [0:255];
  always @(posedge clk) begin
    if (cycle[7:0] == 0) length = $fread(block, file);
    word <= block[cycle[7:0]];
  end
`else
  always @(posedge start) while (cycle != goal) begin
    #5 clk = 1;
    #5 clk = 0;
    length = $fread(word, file);
  end
`endif
endmodule
