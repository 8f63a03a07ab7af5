% set output_top = outputs.values()|sum - 1
% macro field(port)
word(<<lows[port] + core.ports[port].width - 1>> downto <<lows[port]>>)
{%- endmacro %}
-- Plays words from a file into the core until `cycle` reaches `goal`, and keeps the first fault.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity <<name>> is
end entity;

architecture bench of <<name>> is
  signal start, clk : std_logic := '0';
  signal goal, cycle, results : integer := 0;
  signal first_result, fault : integer := -1;
  signal word : std_logic_vector(<<8 * size - 1>> downto 0) := (others => '0');
  signal outputs, found, expected : std_logic_vector(<<output_top>> downto 0);
begin
  core : entity work.<<core.top>> port map (
% for port in core.inputs
    <<port>> => <<field(port)>>,
% endfor
% for port, (high, low) in (outputs|spans).items() if port != "out_valid"
    <<port>> => outputs(<<high>> downto <<low>>),
% endfor
    clk => clk, rst => word(0), in_valid => word(1), out_valid => outputs(0)
  );
  expected <= {% for port in core.outputs|list|reverse %}<<field(port)>> & {% endfor %}word(2);

  process
    type bytes is file of character;
    file words : bytes open read_mode is "words";
    variable byte : character;
  begin
    wait until start = '1';
    while cycle /= goal loop
      for k in <<size - 1>> downto 0 loop
        read(words, byte);
        word(8 * k + 7 downto 8 * k) <= std_logic_vector(to_unsigned(character'pos(byte), 8));
      end loop;
      wait for 5 ns;
      if first_result < 0 and cycle >= <<start>> and outputs(0) = '1' then
        first_result <= cycle;
      end if;
      if word(3) = '1' then
        if fault < 0 and outputs /= expected and (expected(0) = '1' or outputs(0) /= '0') then
          fault <= cycle;
          found <= outputs;
        end if;
        results <= results + boolean'pos(expected(0) = '1');
      end if;
      cycle <= cycle + 1;
      clk <= '1';
      wait for 5 ns;
      clk <= '0';
    end loop;
  end process;
end architecture;
