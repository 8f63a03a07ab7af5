"""The options for picking a network and turning it into integers."""

from typing import Literal

from wavelut.model.errors import WavelutError
from wavelut.model.options import Declared, option
from wavelut.model.options.domains import number, one_of, or_none, repeated, several, text, whole

from .generating import TABLES

Ports = Literal["binary", "codes"]
Block = Literal["dsp", "bram"]
Rounding = Literal["nearest", "floor", "ceil", "trunc"]
_FORMATS = repeated(text("[COL=]FORMAT"))


class QuantizingOptions(Declared, step="quantize"):
    max_luts: int | None = option(
        None,
        whole(1),
        "deliver the most accurate core within N LUT sites, checked by synthesis",
        cores=TABLES,
        also=("train", "import"),
    )
    tolerance: float = option(
        0.01, number(0, 1, "FRACTION"), "how far fixed point may raise the validation error"
    )
    bits: int | None = option(
        None, whole(2, 18), "one word length for every address and table value", cores=TABLES
    )
    layer_bits: tuple[int, ...] = option(
        (),
        or_none(several(whole(2, 18))),
        "with --bits, other word lengths for the first layers",
        cores=TABLES,
        but=("sweep",),
    )
    rounding: Rounding = option(
        "nearest", one_of(Rounding), "how table values are rounded with --bits", cores=TABLES
    )
    use: tuple[Block, ...] = option(
        (),
        or_none(several(one_of(Block))),
        "the blocks to use beside LUTs",
        cores=TABLES,
        also=("generate",),
    )
    ports: Ports = option(
        "binary", one_of(Ports), "plain fixed-point numbers, or codes that the sender scales"
    )
    input_formats: tuple[str, ...] = option(
        (),
        _FORMATS,
        "an input's word, as Q1.15 or fxp-u12/0,gain=0.0008,offset=-1.65; may be repeated",
        flag="--input-format",
        cores=TABLES,
        but=("sweep",),
    )
    output_formats: tuple[str, ...] = option(
        (), _FORMATS, "an output's word", flag="--output-format", cores=TABLES, but=("sweep",)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bits and self.max_luts:
            raise WavelutError("--bits leaves nothing for --max-luts to choose: give one of them")
        if self.layer_bits and not self.bits:
            raise WavelutError("--layer-bits is for the first layers: give --bits for the others")
        if self.rounding != "nearest" and not self.bits:
            raise WavelutError("--rounding is for the tables of one word length: give --bits")
