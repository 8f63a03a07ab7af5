import pytest

from wavelut.flow.netlist import Cost
from wavelut.flow.parts import parse, smallest_ecp5
from wavelut.hw.compile.schedule import find_family
from wavelut.model.errors import WavelutError


@pytest.mark.parametrize(
    ("text", "family", "device", "package", "speed"),
    [
        ("xc7vx485t", "xc7", "xc7vx485t", None, None),
        ("XC7VX485T-2FFG1761C", "xc7", "xc7vx485t", "ffg1761", 2),
        ("XC2V6000-4FF1152C", "xc2v", "xc2v6000", "ff1152", 4),
        ("xc7v2000tflg1925-1", "xc7", "xc7v2000t", "flg1925", 1),
        ("xc7a35ticsg324-1L", "xc7", "xc7a35t", "csg324", 1),
        ("XC7K325T-L2FFG900E", "xc7", "xc7k325t", "ffg900", 2),
        ("XCV1000-6BG560C", "xcv", "xcv1000", "bg560", 6),
        ("XCV2000E-8FG680I", "xcve", "xcv2000e", "fg680", 8),
        ("xcv50ecs144", "xcve", "xcv50e", "cs144", None),
        ("xc2vp30-ff896-7", "xc2vp", "xc2vp30", "ff896", 7),
        ("XC4VLX60-10FFG668C", "xc4v", "xc4vlx60", "ffg668", 10),
        ("xc5vlx110", "xc5v", "xc5vlx110", None, None),
        ("xc5vlx110t-1ff1136", "xc5v", "xc5vlx110t", "ff1136", 1),
        ("XC6VLX240T-1FFG1156", "xc6v", "xc6vlx240t", "ffg1156", 1),
        ("xcvu095-ffva2104-2-e", "xcu", "xcvu095", "ffva2104", 2),
        ("XCVU9P-L2FLGA2104E", "xcup", "xcvu9p", "flga2104", 2),
        ("xc7z007sclg400-1", "xc7", "xc7z007s", "clg400", 1),
        ("XC7Z030-1SBG485C", "xc7", "xc7z030", "sbg485", 1),
        ("xczu7ev-ffvc1156-2-e", "xcup", "xczu7ev", "ffvc1156", 2),
        ("xck26-sfvc784-2LV-c", "xcup", "xck26", "sfvc784", 2),
        ("XCKU040-2FFVA1156E", "xcu", "xcku040", "ffva1156", 2),
        ("xcau15p-ffvb676-2-e", "xcup", "xcau15p", "ffvb676", 2),
        ("xcu55c-fsvh2892-2L-e", "xcup", "xcu55c", "fsvh2892", 2),
        ("lfe5u-85f", "ecp5", "lfe5u-85f", "cabga756", 6),
        ("LFE5U-25F-6BG256C", "ecp5", "lfe5u-25f", "cabga256", 6),
        ("LFE5UM5G-85F-8BG381I", "ecp5", "lfe5um5g-85f", "cabga381", 8),
        ("lfe5um-45f-7", "ecp5", "lfe5um-45f", "cabga554", 7),
        ("LFE5U-12F CSFBGA285", "ecp5", "lfe5u-12f", "csfbga285", 6),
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
        ("xc7b35t", r"(?s)unknown part 'xc7b35t'.*lfe5u-85f.*ice40up5k.*xc7vx485t"),
        ("xcv10000", "unknown part"),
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


@pytest.mark.parametrize(
    ("text", "family", "device"),
    [
        ("xcvu37p-fsvh2892-2L-e", "xcup", "xcvu37p"),
        ("xczu3teg", "xcup", "xczu3teg"),
        ("xck24-ubva530-2LV-c", "xcup", "xck24"),
        ("xc5vtx150t-2ff1156", "xc5v", "xc5vtx150t"),
    ],
)
def test_an_unlisted_part_of_a_known_family_has_no_check_of_capacity(text, family, device):
    part, huge = parse(text), Cost(10**7, 10**7, 10**5, 10**5)
    assert (part.family, part.device) == (family, device)
    part.check_fits(huge)
    assert part.use(huge)["luts"] == [10**7]


def test_an_ecp5_without_a_grade_is_scheduled_as_the_slowest():
    assert parse("lfe5u-25f").subfamily == parse("lfe5u-25f-6").subfamily == "ecp5-6"
    assert parse("lfe5um5g-25f").subfamily == parse("lfe5u-25f-8").subfamily == "ecp5"


def test_too_large_a_core_is_told_need_and_capacity():
    with pytest.raises(WavelutError, match="needs 90,000 LUT sites, and lfe5u-85f has 83,640"):
        smallest_ecp5(Cost(90_000, 0))
    with pytest.raises(WavelutError, match="needs 1,281 flip-flops, and hx1k has 1,280"):
        parse("hx1k").check_fits(Cost(1, 1281))
    with pytest.raises(WavelutError, match="needs 9 DSPs, and up5k has 8"):
        parse("up5k").check_fits(Cost(1, 1, dsps=9))


def test_blocks_count_in_the_choice_of_an_ecp5():
    assert smallest_ecp5(Cost(100, 100, dsps=29)).device == "lfe5u-45f"
    assert smallest_ecp5(Cost(100, 100, rams=33)).device == "lfe5u-25f"


def test_only_a_part_with_dsps_has_a_multiplier_width():
    names = "xcv1000", "hx8k", "up5k", "xc2v40"
    assert [parse(name).dsp_bits for name in names] == [0, 0, 16, 18]


def test_the_schedule_knows_the_slower_kinds_of_ice40():
    hx, lp, up = (find_family(parse(name).subfamily) for name in ("hx8k", "lp8k", "up5k"))
    assert hx.delays.add(8) < lp.delays.add(8) < up.delays.add(8)
