import pytest

from wavelut.flow.netlist import Cost
from wavelut.flow.parts import parse, smallest_ecp5
from wavelut.model.errors import WavelutError


@pytest.mark.parametrize(
    ("text", "family", "device", "package", "speed"),
    [
        ("xc7vx485t", "xc7", "xc7vx485t", None, None),
        ("XC7VX485T-2FFG1761C", "xc7", "xc7vx485t", "ffg1761", 2),
        ("XC2V6000-4FF1152C", "xc2v", "xc2v6000", "ff1152", 4),
        ("xc7v2000tflg1925-1", "xc7", "xc7v2000t", "flg1925", 1),
        ("lfe5u-85f", "ecp5", "lfe5u-85f", "cabga756", 8),
        ("LFE5U-25F-6BG256C", "ecp5", "lfe5u-25f", "cabga256", 6),
        ("LFE5UM5G-85F-8BG381I", "ecp5", "lfe5um5g-85f", "cabga381", 8),
        ("lfe5um-45f-7", "ecp5", "lfe5um-45f", "cabga554", 7),
        ("LFE5U-12F CSFBGA285", "ecp5", "lfe5u-12f", "csfbga285", 8),
        ("hx8k", "ice40", "ice40hx8k", "ct256", None),
        ("iCE40UP5K-SG48I", "ice40", "ice40up5k", "sg48", None),
        ("iCE40-HX1K-VQ100", "ice40", "ice40hx1k", "vq100", None),
    ],
)
def test_names_as_people_write_them(text, family, device, package, speed):
    part = parse(text)
    assert (part.family, part.device, part.package, part.speed) == (family, device, package, speed)
    assert parse(part.name) == part


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("xc7a35t", r"(?s)unknown part 'xc7a35t'.*xc7vx485t.*lfe5u-85f.*ice40up5k"),
        ("lfe5um-12f", "unknown part"),
        ("../hx8k", "unknown part"),
        ("", "unknown part"),
        ("lfe5u-85f-9", "no speed grade 9; it has 6, 7, 8"),
        ("lfe5u-12f-8bg756c", "no package cabga756; it comes in cabga381"),
    ],
)
def test_bad_names(text, message):
    with pytest.raises(WavelutError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("luts", "ffs", "device"),
    [(500, 500, "12f"), (12_000, 0, "25f"), (100, 30_000, "45f"), (83_000, 0, "85f")],
)
def test_smallest_ecp5_leaves_room_to_route(luts, ffs, device):
    assert smallest_ecp5(Cost(luts, ffs)).device == f"lfe5u-{device}"


def test_too_large_a_core_is_told_need_and_capacity():
    with pytest.raises(WavelutError, match="needs 90,000 LUTs, and lfe5u-85f has 83,640"):
        smallest_ecp5(Cost(90_000, 0))
    with pytest.raises(WavelutError, match="needs 1,281 flip-flops, and hx1k has 1,280"):
        parse("hx1k").check_fits(Cost(1, 1281))
