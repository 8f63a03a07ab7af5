import pytest
from command_line import report_of, statuses

pytestmark = pytest.mark.usefixtures("tools")


def test_verify_checks_the_bus_as_it_lies_in_the_folder(folder, wavelut):
    assert "AXI4-Stream plant_core_axis" in wavelut("generate", folder, "--bus", "axis").out
    quick = ["--stage", "rtl", "--sim", "icarus"]
    wavelut("verify", folder, *quick)
    assert statuses(folder)["bus icarus"] == "passed"
    bus = folder / "rtl/plant_core_axis.v"
    bus.write_text(bus.read_text().replace("assign m_axis_tlast = ", "assign m_axis_tlast = ~"))
    assert "TLAST" in wavelut("verify", folder, *quick, status=1).out


@pytest.mark.slow
def test_the_bus_is_synthesized_checked_and_timed_on_a_part(folder, wavelut):
    wavelut("generate", folder, "--bus", "axis", "--part", "lfe5u-12f", "--clock", 150)
    wavelut("verify", folder, "--stage", "synth,placed")
    found, report = statuses(folder), report_of(folder)
    assert found["bus synth lfe5u-12f icarus"] == found["bus timing lfe5u-12f"] == "passed"
    with_bus, bare = (entry["parts"]["lfe5u-12f"]["cost"] for entry in (report["bus"], report))
    assert with_bus["ffs"] > bare["ffs"] and with_bus["rams"] == 0
