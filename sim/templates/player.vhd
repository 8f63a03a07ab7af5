% set output_top = outputs.values()|sum - 1
% macro field(port, word="word")
<<word>>(<<lows[port] + core.ports[port].width - 1>> downto <<lows[port]>>)
{%- endmacro %}
-- Plays words from a file into the core until `cycle` reaches `goal`, and keeps the first fault.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity <<name>> is
end entity;

architecture bench of <<name>> is
  signal start, clk : std_logic := '0';
  signal goal, cycle, results, disturbed : integer := 0;
  signal first_result, fault : integer := -1;
  signal word, driven : std_logic_vector(<<8 * size - 1>> downto 0) := (others => '0');
  signal outputs, found, expected : std_logic_vector(<<output_top>> downto 0);
begin
  core : entity work.<<core.top>> port map (
% for port in core.inputs
    <<port>> => <<field(port, "driven")>>,
% endfor
% for port, (high, low) in (outputs|spans).items() if port in core.outputs
    <<port>> => outputs(<<high>> downto <<low>>),
% endfor
% if core.clock_enable
    ce => driven(5),
% endif
% if core.fold > 1
    in_ready => outputs(1),
% endif
    clk => clk, rst => driven(0), in_valid => driven(1), out_valid => outputs(0)
  );
  expected <= {% for port in core.outputs|list|reverse %}<<field(port)>> & {% endfor %}<<"word(6) & " * (core.fold > 1)>>word(2);

  process
    type bytes is file of character;
    file words : bytes open read_mode is "words";
    variable byte : character;
    variable bits : std_logic_vector(word'range);

    procedure compare(pause : time; inverted : integer) is
    begin
      wait for pause;
      if word(3) = '1' and fault < 0 and outputs /= expected
          and (expected(0) = '1' or outputs(0) /= '0'<<" or outputs(1) /= expected(1)" * (core.fold > 1)>>) then
        fault <= cycle;
        found <= outputs;
        disturbed <= inverted;
      end if;
    end procedure;
  begin
    wait until start = '1';
    while cycle /= goal loop
      for k in <<size - 1>> downto 0 loop
        read(words, byte);
        bits(8 * k + 7 downto 8 * k) := std_logic_vector(to_unsigned(character'pos(byte), 8));
      end loop;
      word <= bits;
      if bits(4) = '1' then
        compare(1 ns, 0);
        driven <= not bits;
        compare(1 ns, 1);
        clk <= '0';
        compare(1 ns, 1);
        driven <= bits;
        compare(2 ns, 0);
      else
        clk <= '0';
        driven <= bits;
        compare(5 ns, 0);
      end if;
      if first_result < 0 and cycle >= <<start>> and outputs(0) = '1' then
        first_result <= cycle;
      end if;
      results <= results + boolean'pos(word(3) = '1' and expected(0) = '1');
      cycle <= cycle + 1;
      clk <= '1';
      wait for 5 ns;
    end loop;
  end process;
end architecture;
