
-- Plays words from a file into the core until `cycle` reaches `goal`, and keeps the first fault.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity <<player>> is
end entity;

architecture bench of <<player>> is
  signal start, clk : std_logic := '0';
  signal goal, cycle, results : integer := 0;
  signal first_result, fault : integer := -1;
  signal word : std_logic_vector(<<word_top>> downto 0) := (others => '0');
  signal outputs, found, expected : std_logic_vector(<<output_top>> downto 0);
begin
  core : entity work.<<top>> port map (<<connections>>);
  expected <= <<expected>>;

  process
    type bytes is file of character;
    file words : bytes open read_mode is "words";
    variable byte : character;
  begin
    wait until start = '1';
    while cycle /= goal loop
      for k in <<last_byte>> downto 0 loop
        read(words, byte);
        word(8 * k + 7 downto 8 * k) <= std_logic_vector(to_unsigned(character'pos(byte), 8));
      end loop;
      wait for 5 ns;
      if first_result < 0 and cycle >= <<first_sample>> and outputs(0) = '1' then
        first_result <= cycle;
      end if;
      if word(<<compare>>) = '1' then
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
