"""The capacity of each device. docs/parts.md names the data sheets."""

from typing import NamedTuple


class Capacity(NamedTuple):
    """`rams` counts a family's smallest block, so a 36 Kb block of Xilinx is two."""

    luts: int
    dsps: int
    rams: int


class Fabric(NamedTuple):
    """What all devices of a family share. `dsp_bits` is the width of a DSP's signed factors."""

    title: str
    lut_inputs: int
    ffs_per_lut: int
    dsp_bits: int
    ram_bits: int
    vendor_tool: str


FABRICS = {
    "xcv": Fabric("Virtex", 4, 1, 0, 4096, "ISE 10.1"),
    "xcve": Fabric("Virtex-E", 4, 1, 0, 4096, "ISE 10.1"),
    "xc2v": Fabric("Virtex-II", 4, 1, 18, 18_432, "ISE 10.1"),
    "xc2vp": Fabric("Virtex-II Pro", 4, 1, 18, 18_432, "ISE 10.1"),
    "xc4v": Fabric("Virtex-4", 4, 1, 18, 18_432, "ISE 14.7"),
    "xc5v": Fabric("Virtex-5", 6, 1, 18, 18_432, "ISE 14.7"),
    "xc6v": Fabric("Virtex-6", 6, 2, 18, 18_432, "ISE 14.7"),
    "xc7": Fabric("7 series", 6, 2, 18, 18_432, "Vivado"),
    "xcu": Fabric("Virtex UltraScale", 6, 2, 18, 18_432, "Vivado"),
    "xcup": Fabric("Virtex UltraScale+", 6, 2, 18, 18_432, "Vivado"),
    "ecp5": Fabric("ECP5", 4, 1, 18, 18_432, "Diamond"),
    "ice40": Fabric("iCE40", 4, 1, 16, 4096, "iCEcube2"),
}

XILINX = {
    "xcv": {
        "xcv50": Capacity(1536, 0, 8),
        "xcv100": Capacity(2400, 0, 10),
        "xcv150": Capacity(3456, 0, 12),
        "xcv200": Capacity(4704, 0, 14),
        "xcv300": Capacity(6144, 0, 16),
        "xcv400": Capacity(9600, 0, 20),
        "xcv600": Capacity(13_824, 0, 24),
        "xcv800": Capacity(18_816, 0, 28),
        "xcv1000": Capacity(24_576, 0, 32),
    },
    "xcve": {
        "xcv50e": Capacity(1536, 0, 16),
        "xcv100e": Capacity(2400, 0, 20),
        "xcv200e": Capacity(4704, 0, 28),
        "xcv300e": Capacity(6144, 0, 32),
        "xcv400e": Capacity(9600, 0, 40),
        "xcv600e": Capacity(13_824, 0, 72),
        "xcv1000e": Capacity(24_576, 0, 96),
        "xcv1600e": Capacity(31_104, 0, 144),
        "xcv2000e": Capacity(38_400, 0, 160),
        "xcv2600e": Capacity(50_784, 0, 184),
        "xcv3200e": Capacity(64_896, 0, 208),
    },
    "xc2v": {
        "xc2v40": Capacity(512, 4, 4),
        "xc2v80": Capacity(1024, 8, 8),
        "xc2v250": Capacity(3072, 24, 24),
        "xc2v500": Capacity(6144, 32, 32),
        "xc2v1000": Capacity(10_240, 40, 40),
        "xc2v1500": Capacity(15_360, 48, 48),
        "xc2v2000": Capacity(21_504, 56, 56),
        "xc2v3000": Capacity(28_672, 96, 96),
        "xc2v4000": Capacity(46_080, 120, 120),
        "xc2v6000": Capacity(67_584, 144, 144),
        "xc2v8000": Capacity(93_184, 168, 168),
    },
    "xc2vp": {
        "xc2vp2": Capacity(2816, 12, 12),
        "xc2vp4": Capacity(6016, 28, 28),
        "xc2vp7": Capacity(9856, 44, 44),
        "xc2vp20": Capacity(18_560, 88, 88),
        "xc2vp30": Capacity(27_392, 136, 136),
        "xc2vp40": Capacity(38_784, 192, 192),
        "xc2vp50": Capacity(47_232, 232, 232),
        "xc2vp70": Capacity(66_176, 328, 328),
        "xc2vp100": Capacity(88_192, 444, 444),
    },
    "xc4v": {
        "xc4vlx15": Capacity(12_288, 32, 48),
        "xc4vlx25": Capacity(21_504, 48, 72),
        "xc4vlx40": Capacity(36_864, 64, 96),
        "xc4vlx60": Capacity(53_248, 64, 160),
        "xc4vlx80": Capacity(71_680, 80, 200),
        "xc4vlx100": Capacity(98_304, 96, 240),
        "xc4vlx160": Capacity(135_168, 96, 288),
        "xc4vlx200": Capacity(178_176, 96, 336),
        "xc4vsx25": Capacity(20_480, 128, 128),
        "xc4vsx35": Capacity(30_720, 192, 192),
        "xc4vsx55": Capacity(49_152, 512, 320),
        "xc4vfx12": Capacity(10_944, 32, 36),
        "xc4vfx20": Capacity(17_088, 32, 68),
        "xc4vfx40": Capacity(37_248, 48, 144),
        "xc4vfx60": Capacity(50_560, 128, 232),
        "xc4vfx100": Capacity(84_352, 160, 376),
        "xc4vfx140": Capacity(126_336, 192, 552),
    },
    "xc5v": {
        "xc5vlx30": Capacity(19_200, 32, 64),
        "xc5vlx50": Capacity(28_800, 48, 96),
        "xc5vlx85": Capacity(51_840, 48, 192),
        "xc5vlx110": Capacity(69_120, 64, 256),
        "xc5vlx155": Capacity(97_280, 128, 384),
        "xc5vlx220": Capacity(138_240, 128, 384),
        "xc5vlx330": Capacity(207_360, 192, 576),
        "xc5vlx20t": Capacity(12_480, 24, 52),
        "xc5vlx30t": Capacity(19_200, 32, 72),
        "xc5vlx50t": Capacity(28_800, 48, 120),
        "xc5vlx85t": Capacity(51_840, 48, 216),
        "xc5vlx110t": Capacity(69_120, 64, 296),
        "xc5vlx155t": Capacity(97_280, 128, 424),
        "xc5vlx220t": Capacity(138_240, 128, 424),
        "xc5vlx330t": Capacity(207_360, 192, 648),
        "xc5vsx35t": Capacity(21_760, 192, 168),
        "xc5vsx50t": Capacity(32_640, 288, 264),
        "xc5vsx95t": Capacity(58_880, 640, 488),
        "xc5vsx240t": Capacity(149_760, 1056, 1032),
        "xc5vfx30t": Capacity(20_480, 64, 136),
        "xc5vfx70t": Capacity(44_800, 128, 296),
        "xc5vfx100t": Capacity(64_000, 256, 456),
        "xc5vfx130t": Capacity(81_920, 320, 596),
        "xc5vfx200t": Capacity(122_880, 384, 912),
    },
    "xc6v": {
        "xc6vlx75t": Capacity(46_560, 288, 312),
        "xc6vlx130t": Capacity(80_000, 480, 528),
        "xc6vlx195t": Capacity(124_800, 640, 688),
        "xc6vlx240t": Capacity(150_720, 768, 832),
        "xc6vlx365t": Capacity(227_520, 576, 832),
        "xc6vlx550t": Capacity(343_680, 864, 1264),
        "xc6vlx760": Capacity(474_240, 864, 1440),
        "xc6vsx315t": Capacity(196_800, 1344, 1408),
        "xc6vsx475t": Capacity(297_600, 2016, 2128),
        "xc6vhx250t": Capacity(157_440, 576, 1008),
        "xc6vhx255t": Capacity(158_400, 576, 1032),
        "xc6vhx380t": Capacity(239_040, 864, 1536),
        "xc6vhx565t": Capacity(354_240, 864, 1824),
    },
    "xc7": {
        "xc7v585t": Capacity(364_200, 1260, 1590),
        "xc7v2000t": Capacity(1_221_600, 2160, 2584),
        "xc7vx330t": Capacity(204_000, 1120, 1500),
        "xc7vx415t": Capacity(257_600, 2160, 1760),
        "xc7vx485t": Capacity(303_600, 2800, 2060),
        "xc7vx550t": Capacity(346_400, 2880, 2360),
        "xc7vx690t": Capacity(433_200, 3600, 2940),
        "xc7vx980t": Capacity(612_000, 3600, 3000),
        "xc7vx1140t": Capacity(712_000, 3360, 3760),
        "xc7vh580t": Capacity(362_800, 1680, 1880),
        "xc7vh870t": Capacity(547_600, 2520, 2820),
        "xc7k70t": Capacity(41_000, 240, 270),
        "xc7k160t": Capacity(101_400, 600, 650),
        "xc7k325t": Capacity(203_800, 840, 890),
        "xc7k355t": Capacity(222_600, 1440, 1430),
        "xc7k410t": Capacity(254_200, 1540, 1590),
        "xc7k420t": Capacity(260_600, 1680, 1670),
        "xc7k480t": Capacity(298_600, 1920, 1910),
        "xc7a12t": Capacity(8000, 40, 40),
        "xc7a15t": Capacity(10_400, 45, 50),
        "xc7a25t": Capacity(14_600, 80, 90),
        "xc7a35t": Capacity(20_800, 90, 100),
        "xc7a50t": Capacity(32_600, 120, 150),
        "xc7a75t": Capacity(47_200, 180, 210),
        "xc7a100t": Capacity(63_400, 240, 270),
        "xc7a200t": Capacity(134_600, 740, 730),
        "xc7s6": Capacity(3750, 10, 10),
        "xc7s15": Capacity(8000, 20, 20),
        "xc7s25": Capacity(14_600, 80, 90),
        "xc7s50": Capacity(32_600, 120, 150),
        "xc7s75": Capacity(48_000, 140, 180),
        "xc7s100": Capacity(64_000, 160, 240),
        "xc7z010": Capacity(17_600, 80, 120),
        "xc7z020": Capacity(53_200, 220, 280),
    },
    "xcu": {
        "xcvu065": Capacity(358_080, 600, 2520),
        "xcvu080": Capacity(445_712, 672, 2842),
        "xcvu095": Capacity(537_600, 768, 3456),
        "xcvu125": Capacity(716_160, 1200, 5040),
        "xcvu160": Capacity(926_400, 1560, 6552),
        "xcvu190": Capacity(1_074_240, 1800, 7560),
        "xcvu440": Capacity(2_532_960, 2880, 5040),
    },
    "xcup": {
        "xcvu3p": Capacity(394_080, 2280, 1440),
        "xcvu5p": Capacity(600_577, 3474, 2048),
        "xcvu7p": Capacity(788_160, 4560, 2880),
        "xcvu9p": Capacity(1_182_240, 6840, 4320),
        "xcvu11p": Capacity(1_296_000, 9216, 4032),
        "xcvu13p": Capacity(1_728_000, 12_288, 5376),
    },
}

# Each device's capacity and packages. The first package is the default.
ECP5 = {
    12: (Capacity(12_144, 28, 32), ("cabga381", "cabga256", "csfbga285", "tqfp144")),
    25: (Capacity(24_288, 28, 56), ("cabga381", "cabga256", "csfbga285", "tqfp144")),
    45: (Capacity(43_848, 72, 108), ("cabga554", "cabga381", "cabga256", "csfbga285", "tqfp144")),
    85: (Capacity(83_640, 156, 208), ("cabga756", "cabga554", "cabga381", "csfbga285")),
}
ICE40 = {
    "lp384": (Capacity(384, 0, 0), ("cm49", "cm36", "qn32")),
    "lp1k": (
        Capacity(1280, 0, 16),
        ("cm121", "cb121", "qn84", "cm81", "cb81", "cm49", "cm36", "swg16tr"),
    ),
    "lp4k": (Capacity(3520, 0, 20), ("cm225", "cm121", "cm81")),
    "lp8k": (Capacity(7680, 0, 32), ("cm225", "cm121", "cm81")),
    "hx1k": (Capacity(1280, 0, 16), ("tq144", "cb132", "vq100")),
    "hx4k": (Capacity(3520, 0, 20), ("tq144", "cb132", "bg121")),
    "hx8k": (Capacity(7680, 0, 32), ("ct256", "cm225", "cb132", "bg121")),
    "up3k": (Capacity(2800, 4, 20), ("sg48", "uwg30")),
    "up5k": (Capacity(5280, 8, 30), ("sg48", "uwg30")),
}
