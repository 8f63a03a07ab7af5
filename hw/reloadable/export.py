"""The files of a programmable or learning core."""

import json
from dataclasses import asdict

from wavelut.hw.export import export_component, header, interface, named_ports
from wavelut.hw.export.packaging import COMPONENT
from wavelut.model.reloadable.image import Image

from .core import ReloadableCore
from .pipeline import heading
from .software import software_files


def file_names(name: str) -> list[str]:
    software = ["registers.json", f"{name}_registers.h", f"{name}_loader.py"]
    return [f"{name}.v", f"{name}.vhd", "interface.json", COMPONENT, *software]


def export(image: Image, *, name: str) -> dict[str, str]:
    """The text of each of the `file_names`, for a core that starts with `image`."""
    design, core = image.design, ReloadableCore(image, name)
    timing = core.timing
    comments = [
        f"{header.maker()}: {name}, a {design.kind} core that computes its wavelets.",
        "A sample is taken when in_valid and in_ready are high.",
        f"Latency: its result comes with out_valid, {timing.latency} cycles later.",
        "s_axi is an AXI4-Lite subordinate on clk. registers.json lists its registers.",
        "rst is synchronous and active high. It leaves the parameters as they are.",
    ]
    described = interface(design.outline, name, timing.latency) | asdict(timing)
    described |= {"core": design.kind, "interval": timing.interval(design), "fold": design.fold}
    if design.rule:
        comments.append("Each sample needs a true_value, taken when true_valid and true_ready are.")
        described["update_delay"] = design.rule.delay
    else:
        del described["true_latency"], described["update_latency"]
    comments += header.port_table(*named_ports(design.outline, name))
    hdl = export_component(core, name=name, comments=comments, heading=heading, package=())
    texts = [hdl[f"{name}.v"], hdl[f"{name}.vhd"], json.dumps(described, indent=2) + "\n"]
    texts += [hdl[COMPONENT], *software_files(image, name)]
    return dict(zip(file_names(name), texts, strict=True))
