% set output_top = outputs.values()|sum - 1
{# out_valid and in_ready count in every cycle. -#}
% set always = (core.fold > 1)|int
% macro field(port, word="word")
<<word>>[<<lows[port] + core.ports[port].width - 1>>:<<lows[port]>>]
{%- endmacro %}
`timescale 1ns / 1ns
// Plays words from a file into the core until `cycle` reaches `goal`, and keeps the first fault.
module <<name>>;
  reg start = 0, clk = 0;
  integer goal = 0, cycle = 0, results = 0, first_result = -1, fault = -1, disturbed = 0, file, length;
  reg [<<8 * size - 1>>:0] word;
  reg inverted = 0;
`ifdef VERILATOR
  wire [<<8 * size - 1>>:0] driven = word;
`else
  reg [<<8 * size - 1>>:0] driven;
`endif
  wire [<<output_top>>:0] outputs;
  reg [<<output_top>>:0] found = 0;
  wire [<<output_top>>:0] expected = { {% for port in core.outputs|list|reverse %}<<field(port)>>, {% endfor %}<<"word[6], " * (core.fold > 1)>>word[2] };

  <<core.top>> core(
% for port in core.inputs
    .<<port>>(<<field(port, "driven")>>),
% endfor
% for port, (high, low) in (outputs|spans).items()
    .<<port>>(outputs[<<high>>:<<low>>]),
% endfor
    .clk(clk), .rst(driven[0]), .in_valid(driven[1])<<", .ce(driven[5])" * core.clock_enable>>
  );
  // A 1 above as many zeros as the port has bits.
% for port in core.ports
  wire [255:0] size<<loop.index0>> = {1'b1, core.<<port>> & 1'b0};
{% endfor %}
  task compare;
    if (word[3] && fault < 0 && (expected[0] ? outputs !== expected : outputs[<<always>>:0] !== expected[<<always>>:0])) begin
      fault = cycle;
      found = outputs;
      disturbed = inverted;
    end
  endtask

  always @(posedge clk) begin
    if (first_result < 0 && cycle >= <<start>> && outputs[0] === 1) first_result <= cycle;
    compare;
    if (word[3]) results <= results + expected[0];
    cycle <= cycle + 1;
  end

`ifdef VERILATOR
  initial begin
    file = $fopen("words", "rb");
    length = $fread(word, file);
  end
  // A whole block passes in one time step, since each step costs a round of cocotb's callbacks.
  always @(posedge clk or negedge clk or posedge start) if (clk || cycle != goal) clk <= !clk;
  reg [<<8 * size - 1>>:0] block [0:255];
  always @(posedge clk) begin
    if (cycle[7:0] == 0) length = $fread(block, file);
    word <= block[cycle[7:0]];
  end
`else
  initial file = $fopen("words", "rb");
  always @(posedge start) while (cycle != goal) begin
    length = $fread(word, file);
    if (word[4]) begin
      // Comparing first keeps an ordinary fault from being blamed on the inversion.
      #1 compare;
      {inverted, driven} = {1'b1, ~word};
      #1 compare;
      clk = 0;
      #1 compare;
      {inverted, driven} = {1'b0, word};
      #2 clk = 1;
    end else begin
      {clk, driven} = {1'b0, word};
      #5 clk = 1;
    end
    #5;
  end
`endif
endmodule
