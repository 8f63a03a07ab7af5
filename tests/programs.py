"""Programs for the tests of every package."""

import math
import random

import numpy as np

from wavelut.model.dataset import Series, Tap
from wavelut.model.network import Network, Neuron
from wavelut.model.port import Port
from wavelut.model.program import (
    Argmax,
    Bits,
    Input,
    Joint,
    Output,
    Product,
    Program,
    Sum,
    Table,
    Window,
)
from wavelut.model.series import streamed


class Draft:
    """A Program that grows by one operation at a time."""

    def __init__(self):
        self.operations = []
        self.ranges = []

    def add(self, operation):
        self.ranges.append(operation.range([self.ranges[source] for source in operation.sources]))
        self.operations.append(operation)
        return len(self.operations) - 1

    def input(self, column, width, signed=False):
        return self.add(Input(column, Port(column, width, signed)))

    def finish(self, **sources):
        """The Program with one output per keyword, each as wide as its range."""
        outputs = [
            Output(source, Port(column, self.ranges[source].width, self.ranges[source].signed))
            for column, source in sources.items()
        ]
        return Program(tuple(self.operations), tuple(outputs))


def wave(address_bits, value_bits, cycles, phase):
    """The entries of a table that holds part of a sine wave and uses its whole value range."""
    curve = np.sin(np.linspace(0, 2 * math.pi * cycles, 1 << address_bits) + phase)
    curve = (curve - curve.min()) / np.ptp(curve)
    return tuple(np.rint(curve * ((1 << value_bits) - 1)).astype(int).tolist())


def small_program():
    """A regression core: inputs a, b and c, two hidden neurons, a skip connection, output y."""
    draft = Draft()
    a, b, c = draft.input("a", 5), draft.input("b", 6), draft.input("c", 4)

    def synapse(name, source, shift, value_bits, cycles):
        entries = wave(draft.ranges[source].width - shift, value_bits, cycles, len(draft.ranges))
        return draft.add(Table(name, source, shift, entries))

    first = (synapse("h0 a", a, 0, 5, 0.6), synapse("h0 b", b, 0, 5, 0.9))
    h0 = draft.add(Window("h0", draft.add(Sum("h0", first, -9)), 1, 4))
    second = (synapse("h1 b", b, 1, 4, 0.4), synapse("h1 c", c, 0, 4, 0.7))
    h1 = draft.add(Window("h1", draft.add(Sum("h1", second)), 0, 5))
    last = (
        synapse("y h0", h0, 0, 6, 0.5),
        synapse("y h1", h1, 0, 5, 0.8),
        synapse("y a", a, 1, 4, 0.3),
    )
    return draft.finish(y=draft.add(Sum("y", last)))


def precise_program(form, bits=12):
    """A signed input of `bits` bits through one interpolated synapse, or all of them if "mixed"."""
    draft = Draft()
    x = draft.add(
        Window(
            "x", draft.add(Sum("x", (draft.input("x", bits, True),), 5 + (1 << bits - 1))), 0, bits
        )
    )
    low = bits - 4

    def table(name, source, shift, value_bits, offset=0, in_ram=False):
        entries = wave(draft.ranges[source].width - shift, value_bits, 0.9, len(draft.ranges))
        return draft.add(Table(name, source, shift, tuple(e + offset for e in entries), in_ram))

    def multipartite():
        parts = [
            draft.add(Bits("part", x, ((start, 3), (bits - 2, 2)))) for start in (low - 3, low - 6)
        ]
        return [table("start", x, low - 1, 12), *(table("slope", p, 0, 6, -30) for p in parts)]

    def shifts():
        fields = [((0, bits), 2, False), ((1, bits - 1), 0, True), ((5, bits - 5), 0, False)]
        return [draft.add(Bits("shifted", x, (field,), *how)) for field, *how in fields]

    def horner():
        within = draft.add(Bits("within", x, ((0, low),)))
        bend = draft.add(Product("bend", (table("square", x, low, 7, -64), within), low - 2))
        slope = draft.add(Sum("slope", (table("slope", x, low, 11, -1024), bend)))
        return [table("start", x, low, 14), draft.add(Product("rise", (slope, within), low))]

    def ram():
        return [table("stored", x, bits - 9, 13, -3000, in_ram=True)]

    forms = {"multipartite": multipartite, "shifts": shifts, "horner": horner, "ram": ram}
    terms = [term for name, make in forms.items() if form in (name, "mixed") for term in make()]
    return draft.finish(y=draft.add(Sum("y", tuple(terms), -77)))


def layered_program(seed, inputs, hidden, outputs, fan_in=6, address_bits=(4, 5, 5, 5)):
    """A core in the shape of a trained one. `hidden` has the number of neurons in each layer."""
    rng = random.Random(seed)
    draft = Draft()

    def synapses(name, sources):
        tables = []
        for source in sources:
            width = draft.ranges[source].width
            bits = min(width, rng.choice(address_bits))
            entries = wave(bits, rng.randint(2, 5), rng.uniform(0.3, 1.5), rng.uniform(0, 6))
            zeros = rng.choice((0, 0, 1))
            entries = tuple(entry * 7 // 8 << zeros for entry in entries)
            label = f"{name} {draft.operations[source].name}"
            tables.append(draft.add(Table(label, source, width - bits, entries)))
        return tuple(tables)

    signals = [draft.input(f"x{index}", max(address_bits)) for index in range(inputs)]
    for layer, count in enumerate(hidden):
        earlier = list(signals)
        for index in range(count):
            name = f"h{layer}{index}"
            tables = synapses(name, rng.sample(earlier, min(fan_in, len(earlier))))
            span = sum(draft.ranges[table].high for table in tables)
            total = draft.add(Sum(name, tables, -(span // 6)))
            signals.append(draft.add(Window(name, total, max(span.bit_length() - 6, 0), 5)))
    sums = {}
    for index in range(outputs):
        read = signals[inputs:] + rng.sample(signals[:inputs], min(fan_in, inputs))
        sums[f"y{index}"] = draft.add(Sum(f"y{index}", synapses(f"y{index}", read)))
    return draft.finish(**sums)


def random_program(seed):
    """Every kind of operation, on signed and unsigned words from 1 bit to over 40."""
    rng = random.Random(seed)
    draft = Draft()

    def pick():
        return rng.randrange(len(draft.ranges))

    def window(source):
        width = draft.ranges[source].width
        shift = rng.choice((0, rng.randint(0, width), max(width - 6, 0)))
        return draft.add(Window("window", source, shift, rng.randint(1, 7)))

    def unsigned():
        source = pick()
        return window(source) if draft.ranges[source].signed else source

    def bits():
        source = unsigned()
        width = draft.ranges[source].width
        fields = [
            (rng.randrange(width), rng.randint(1, 9)) for _ in range(rng.choice((1, 1, 2, 3)))
        ]
        return draft.add(
            Bits("bits", source, tuple(fields), rng.choice((0, 0, 2, 5)), rng.random() < 0.4)
        )

    def product():
        factors = [rng.choice((pick, bits, table))() for _ in range(2)]
        factors = [window(f) if draft.ranges[f].width > 20 else f for f in factors]
        return draft.add(Product("product", tuple(factors), rng.choice((0, 1, 4))))

    def table():
        source = rng.choice((unsigned, unsigned, bits))()
        shift = max(draft.ranges[source].width - rng.randint(1, 7), 0)
        span = 1 << rng.choice((0, 1, 2, 3, 4, 5, 7, 36))
        low = rng.choice((0, 0, -span, -span // 2, rng.randint(-99, 99)))
        zeros = rng.choice((0, 0, 1, 3))
        entries = tuple(
            low + (rng.choice((0, span - 1, rng.randrange(span))) << zeros)
            for _ in range((draft.ranges[source].high >> shift) + 1)
        )
        return draft.add(Table("table", source, shift, entries, rng.random() < 0.1))

    def neuron():
        kinds = rng.choice(
            ((table, table, table, pick), (table, table, bits, product, pick), (bits,))
        )
        terms = tuple(rng.choice(kinds)() for _ in range(rng.randint(0, 8)))
        middle = sum(sum(draft.ranges[term]) for term in terms) // 2
        return draft.add(Sum("sum", terms, rng.choice((0, -middle, rng.randint(-300, 300)))))

    for index in range(rng.randint(1, 4)):
        draft.input(f"x{index}", rng.choice((1, 2, 3, 4, 5, 6, 8, 12, 34)), rng.random() < 0.3)
    results = [window(neuron()) for _ in range(rng.randint(1, 3))]
    results += [neuron(), table(), rng.choice((bits, product))(), pick()]
    scores = tuple(rng.choice((neuron, table, pick))() for _ in range(rng.randint(1, 5)))
    results.append(draft.add(Argmax("argmax", scores)))
    return draft.finish(**{f"y{index}": source for index, source in enumerate(results)})


def random_joints(seed):
    """Tables of bits from any signals, and sums of them with any weights, signs and biases."""
    rng = random.Random(seed)
    draft = Draft()

    def joint(values):
        sources = tuple(rng.choices(signals, k=rng.choice((1, 1, 2, 3, 5, 6, 6, 6))))
        bits = tuple(rng.randrange(draft.ranges[k].width + (rng.random() < 0.1)) for k in sources)
        entries = tuple(rng.choices(values, k=1 << len(sources)))
        return draft.add(Joint("joint", sources, bits, entries))

    def votes(kinds):
        terms = [joint(rng.choice(kinds)) for _ in range(rng.choice((0, 1, 2, 3, 7, 12, 20, 45)))]
        terms += rng.choices(signals, k=rng.choice((0, 0, 0, 2)))
        return draft.add(Sum("votes", tuple(terms), rng.choice((0, 0, rng.randint(-60, 60)))))

    signals = [draft.input(f"x{k}", rng.choice((1, 1, 4, 9)), rng.random() < 0.3) for k in range(6)]
    for _ in range(rng.randint(0, 12)):
        signals.append(joint((0, 1)))
    weighted = [(0, 1), (0, 2), (0, 3), (0, 4), (-1, 0), (5, 6), (-3, 0, 2, 9)]
    sums = [votes([(0, 1)]), votes([(0, 1)]), votes(weighted)]
    best = draft.add(Argmax("argmax", tuple(sums)))
    return draft.finish(**{f"y{index}": source for index, source in enumerate([*sums, best])})


def voting_program(seed, inputs, layers, classes, votes, vote_bits=6):
    """A classifier of one-bit inputs, in the shape of a trained network of joints."""
    rng = random.Random(seed)
    draft = Draft()

    def joint(name, signals, bits=6):
        entries = tuple(rng.choices((0, 1), k=1 << bits))
        return draft.add(Joint(name, tuple(rng.sample(signals, bits)), (0,) * bits, entries))

    signals = [draft.input(f"x{index}", 1) for index in range(inputs)]
    for count in layers:
        signals += [joint(f"n{len(signals) + k}", signals) for k in range(count)]
    scores = {}
    for name in (f"y{index}" for index in range(classes)):
        terms = tuple(joint(f"{name} vote", signals, vote_bits) for _ in range(votes))
        scores[name] = draft.add(Sum(name, terms))
    return draft.finish(**scores)


def random_series(seed):
    """Lags of two columns behind offsets and saturations, some of which they have in common."""
    rng = random.Random(seed)
    draft, taps, terms = Draft(), [], []
    for column in "uv":
        width, signed = rng.randint(3, 9), rng.random() < 0.5
        windows = [(rng.choice((0, rng.randint(-40, 40))), rng.randint(2, width)) for _ in range(2)]
        for lag in rng.sample(range(6), rng.randint(1, 5)):
            taps.append(Tap(column, lag))
            code = draft.input(taps[-1].name, width, signed)
            (bias, top), bits = rng.choice(windows), rng.randint(1, 5)
            if rng.random() < 0.8:
                code = draft.add(Sum("offset", (code,), bias)) if bias else code
                code = draft.add(Window("code", code, max(top - bits, 0), min(bits, top)))
                code = draft.add(Table("table", code, 0, wave(bits, 5, 0.8, lag)))
            terms.append(code)
    return streamed(draft.finish(y=draft.add(Sum("y", tuple(terms)))), Series(tuple(taps), 1))


def network_over(program):
    """A Network without synapses, whose inputs keep to the middle half of the program's ports."""
    ports = program.unrolled.inputs
    ranges = np.array([(port.low, port.high) for port in ports]) @ [[0.75, 0.25], [0.25, 0.75]]
    return Network(tuple(port.column for port in ports), ("y",), (), (Neuron(0.0, ()),), ranges)


def random_codes(program, rows, seed=0):
    """Input codes (rows, inputs), a third of them at an end of their range."""
    rng = np.random.default_rng(seed)
    codes = np.empty((rows, len(program.inputs)), np.int64)
    for index, port in enumerate(program.inputs):
        anywhere = rng.integers(port.low, port.high, rows, endpoint=True)
        ends = rng.choice([port.low, port.high], rows)
        codes[:, index] = np.where(rng.random(rows) < 1 / 3, ends, anywhere)
    return codes


def series_program():
    """`small_program` with delay lines: y from u[k], u[k-3] and its own y[k-1]."""
    taps = {"a": Tap("u", 0), "b": Tap("u", 3), "c": Tap("y", 1)}
    program = small_program()
    operations = list(program.operations)
    for index, (column, tap) in enumerate(taps.items()):
        assert operations[index].name == column
        operations[index] = Input(tap.name, Port(tap.name, 4 if column == "c" else 5))
    return streamed(Program(tuple(operations), program.outputs), Series((*taps.values(),), 0))
