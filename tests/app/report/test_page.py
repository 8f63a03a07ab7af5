import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import msgspec
import numpy as np
import pytest
from command_line import contents, report_of, write_table
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import random_quantizer
from tables import saddle

import wavelut as api
from wavelut.cli import main
from wavelut.model.network import Network, Neuron, Synapse
from wavelut.model.port import Port
from wavelut.model.program import Bits, Input, Output, Product, Program, Sum, Table
from wavelut.model.wavelets import Bank
from wavelut.report.content import CoreReport
from wavelut.report.page import layout
from wavelut.report.page.comparison import Comparison, synapse_values
from wavelut.report.plots.chart import Scale

NAMES = ["<script>alert(1)</script>", "=1+1", "*/ $\\x^$ &amp; 温度", 'a" onload="x' + "long" * 30]
CLASSES = ["</svg><img src=x>", "]]>", "b\x01"]


def run(path, folder, target, *options):
    assert main(["run", str(path), "--target", target, "-o", str(folder), *options]) == 0
    return folder


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter()]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A quantized classifier, all of whose names look like code."""
    folder = tmp_path_factory.mktemp("awkward")
    x = np.random.default_rng(0).random((4, 240)).round(3)
    labels = np.array(CLASSES)[np.digitize(x.sum(axis=0), [1.7, 2.3])]
    path = write_table(folder / "t.csv", dict(zip(NAMES, x, strict=True)) | {"<b>kind": labels})
    return run(path, folder / "my dir" / "é", "<b>kind", "--until", "quantize")


@pytest.fixture(scope="module")
def layered():
    data = saddle(300)
    core = api.quantize(api.train(data, "layers", hidden=(3, 2)), data)
    return core.point.network, core.program, data.x


def test_the_neurons_errors_add_up_to_the_whole(layered):
    network, program, x = layered
    whole = program.predict(x, network.inputs) - network.predict(x)
    assert np.allclose(Comparison(*layered).errors().sum(axis=0).T, whole, rtol=0, atol=1e-9)


@pytest.mark.parametrize("neuron", [1, 4])
def test_a_coarse_neuron_gets_the_blame(layered, neuron):
    network, program, x = layered
    operations = list(program.operations)
    total = next(s for s in operations if isinstance(s, Sum) and s.name == f"n{neuron} sum")
    for at in total.sources:
        if isinstance(table := operations[at], Table):
            ends = min(table.entries), max(table.entries)
            entries = tuple(ends[2 * entry > sum(ends)] for entry in table.entries)
            operations[at] = replace(table, entries=entries)
    errors = Comparison(network, replace(program, operations=tuple(operations)), x).errors()
    assert errors.std(axis=(1, 2)).argmax() == neuron - 1


def test_the_tables_are_what_the_program_adds(layered):
    network, _, _ = layered
    comparison = Comparison(*layered)
    signals = comparison.fixed[: len(network.ranges)]
    tables, curves = comparison.tables(signals), synapse_values(network, signals)
    for neuron in comparison.totals:
        total = sum(table for (_, target), table in tables.items() if target == neuron)
        assert np.ptp(total - comparison.fixed[neuron]) < 1e-9
    widest = max(curves, key=lambda link: curves[link].std())
    assert (tables[widest] - curves[widest]).std() < 0.1 * curves[widest].std()


def test_the_parts_of_an_interpolated_synapse_are_drawn_as_one():
    square = Synapse(0, Bank.cubic(0.0, 1.0), np.array([0, 1.0, 0]))
    network = Network(("x",), ("y",), (), (Neuron(0.0, (square,)),), np.array([[0, 255.0]]))
    operations = (
        Input("x", Port("x", 8)),
        Table("start", 0, 4, tuple(256 * n * n for n in range(16))),
        Table("slope", 0, 4, tuple(32 * n + 16 for n in range(16))),
        Bits("rest", 0, ((0, 4),)),
        Product("rise", (2, 3), 0),
        Sum("y from x", (1, 4)),
        Sum("y", (5,)),
    )
    program, x = Program(operations, (Output(6, Port("y", 17)),)), np.arange(256.0)
    table = Comparison(network, program, x[:, None]).tables(x[None])[0, 1]
    assert np.ptp(table - x**2) == pytest.approx(64)  # a chord's error over 16 codes


@pytest.mark.parametrize("blocks", [0, 8])
def test_fine_synapses_lie_on_their_curves(blocks):
    quantizer, data = random_quantizer(5, True, dsps=blocks, rams=blocks)
    network, program = quantizer.point.network, quantizer.program(quantizer.narrowest(1e-7))
    assert any(isinstance(step, Bits) for step in program.operations)
    comparison = Comparison(network, program, data.x)
    tables, curves = (
        comparison.tables(comparison.exact[: len(network.ranges)]),
        synapse_values(network, comparison.exact),
    )
    assert network.hidden_count
    assert max(np.abs(tables[link] - curve).max() for link, curve in curves.items()) < 0.01


def test_a_network_without_synapses_and_a_failed_stage_are_shown(generated):
    report = report_of(generated)
    report["figures"]["synapses"] = []
    report["stages"][0] |= {"status": "failed", "detail": "sample 3 differs"}
    typed = msgspec.convert(report, CoreReport)
    page = layout.page(typed, typed.figures).decode()
    assert "<dd>1 FAILED</dd>" in page
    assert '<span class="status bad">FAILED</span>' in page
    assert "Inputs that are not read, and not drawn: 3" in page


def test_the_figures_agree_with_the_scores(awkward, generated):
    report = report_of(awkward)
    for kind, scores in ("fixed", report["fixed"]), ("float", report["delivered"]["scores"]):
        counts = np.array(report["figures"]["confusion"][kind])
        recall = 100 * counts.diagonal() / counts.sum(axis=1)
        assert recall.tolist() == pytest.approx(list(scores["recall"].values()))
    assert len(report["figures"]["synapses"]) == report["delivered"]["synapses"]
    assert report["figures"]["growth"][0]["hidden"] == 0

    report = report_of(generated)
    samples = report["figures"]["targets"][0]["samples"]
    rmse = np.sqrt(np.mean(np.subtract(samples["fixed"], samples["actual"]) ** 2))
    assert rmse == pytest.approx(report["fixed"]["rmse"], rel=1e-3)


def test_saved_plots_keep_names_as_text(wavelut, awkward, tmp_path):
    folder = shutil.copytree(awkward, tmp_path / "run")
    wavelut("report", folder, "--plots", "svg,pdf")
    assert set(NAMES) <= set(texts(folder / "plots/network.svg"))
    assert CLASSES[0] in texts(folder / "plots/confusion-fixed.svg")
    for path in (folder / "plots").glob("*.svg"):
        assert texts(path)
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_plots_follow_the_network_but_an_edited_one_stays(wavelut, folder):
    wavelut("report", folder, "--plots", "svg")
    (folder / "plots/front.svg").write_text("mine")
    before = contents(folder)
    wavelut("quantize", folder, "--tolerance", "0.5")
    changed = {
        path.name for path, content in contents(folder).items() if before.get(path) != content
    }
    assert {"report.html", "synapses.svg"} <= changed
    assert (folder / "plots/front.svg").read_text() == "mine"
    assert "front.svg has been edited" in wavelut("report", folder, "--plots", "svg", status=2).err


@pytest.mark.parametrize(
    ("options", "plot"),
    [
        ("--method neuron --until train", "y: predicted against actual"),
        ("--method neuron --lags 2 --until quantize", "y: forecast"),
        ("--core learning --until quantize", "y: residuals"),
        ("--method kondo --until quantize", "Rounding error by neuron"),
        ("--method pairwise --until quantize", "The network"),
    ],
)
def test_every_kind_of_run_has_its_page(tables, tmp_path, options, plot):
    run(tables / "plant.csv", tmp_path, "y", *options.split())
    assert f'aria-label="{plot}"' in (tmp_path / "report.html").read_text()
    json.dumps(report_of(tmp_path)["figures"], allow_nan=False)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.floats(-1e200, 1e200), min_size=1, max_size=3), st.booleans(), st.booleans())
def test_an_axis_holds_any_values(values, log, whole):
    scale = Scale(values, 0, 100, log)
    ticks = scale.ticks(whole)
    assert all(-1 <= scale(value) <= 101 for value in [*values, *ticks])
    assert len(set(ticks.values())) == len(ticks) <= 12


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.mark.parametrize("width", [360, 1400])
def test_the_page_fits_a_browser_and_loads_nothing(browser, awkward, width):
    page, events = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    for kind in "request", "console", "pageerror", "dialog":
        page.on(kind, lambda event, kind=kind: events.append(kind))
    page.goto((awkward / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert events == ["request"]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("script").count() == 1
    assert page.locator("img, b, [onload]").count() == 0
    assert all(name in page.inner_text("#network") for name in NAMES)
    assert page.locator(".curves svg").count() == report_of(awkward)["delivered"]["synapses"]
    assert page.locator("[data-name=growth] svg, [data-name=front] svg").count() == 2
    assert page.locator(".status").all_inner_texts() == ["passed", "not run"]  # accuracy, generate
    cut_off = """[...document.querySelectorAll('svg text')].filter(text => {
        const inner = text.getBoundingClientRect();
        const outer = text.closest('svg').getBoundingClientRect();
        return inner.left < outer.left || inner.right > outer.right || inner.bottom > outer.bottom
    }).map(text => text.textContent)"""
    assert page.evaluate(cut_off) == []


def test_the_buttons_save_one_figure(browser, awkward):
    page = browser.new_page(offline=True)
    page.goto((awkward / "report.html").as_uri())
    figure = page.locator("[data-name=network]")
    with page.expect_download() as saved:
        figure.get_by_role("button", name="SVG").click()
    assert saved.value.suggested_filename == "network.svg"
    assert NAMES[0] in texts(saved.value.path())

    page.evaluate("window.print = () => { window.printed = true }; null")
    figure.get_by_role("button", name="PDF").click()
    assert page.evaluate("window.printed")
    page.emulate_media(media="print")
    assert [svg.get_attribute("aria-label") for svg in page.locator("svg:visible").all()] == [
        "The network"
    ]
    assert b"/Count 1\n" in page.pdf(prefer_css_page_size=True)
