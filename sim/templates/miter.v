% set input_top, output_top = inputs.values()|sum - 1, outputs.values()|sum - 1
% macro connect(ports, word)
{% for name, (high, low) in (ports|spans).items() %}, .<<name>>(<<word>>[<<high>>:<<low>>]){% endfor %}
{%- endmacro -%}
// After a reset, `differs` rises when out_valid differs, or a result does while out_valid is high.
module miter(input clk, input [<<input_top>>:0] anything, output differs);
  wire started;
  wavelut$delay #(0, <<reset_cycles>>) start(clk, 1'b1, started);
  wire [<<input_top>>:0] inputs = started ? anything : 1;
  // Of the other design's port registers, the last is behind its outputs.
  wire [<<input_top>>:0] late_inputs;
  wire [<<output_top>>:0] early, wanted, found;
  wavelut$delay #(<<input_top>>, <<[delay - 1, 0]|max>>) input_registers(clk, inputs, late_inputs);
  wavelut$delay #(<<output_top>>, <<[delay, 1]|min>>) output_registers(clk, early, wanted);
  wavelut$gold gold(.clk(clk)<<connect(inputs, "late_inputs")>><<connect(outputs, "early")>>);
  wavelut$other other(.clk(clk)<<connect(inputs, "inputs")>><<connect(outputs, "found")>>);
  assign differs = started && (wanted[0] ? wanted != found : found[0]);
endmodule

module wavelut$delay #(parameter TOP = 0, CYCLES = 0) (input clk, input [TOP:0] d, output [TOP:0] q);
  reg [(TOP + 1) * (CYCLES + 1) - 1:0] held = 0;
  wire [(TOP + 1) * (CYCLES + 1) - 1:0] line = {held, d};
  always @(posedge clk) held <= line;
  assign q = line[(TOP + 1) * CYCLES +: TOP + 1];
endmodule
