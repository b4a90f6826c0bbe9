"""One race-free PTX kernel that runs each form of each exact instruction on seeded operands.

A form reads the registers of `OPERANDS`, as in `f0` or `r2`, and writes H, R, L or P.
"""

from itertools import product

import numpy as np

THREADS = 512
# Each has four registers. `s` holds small counts, `x` and `y` pairs of `e` (half) and `b` (bfloat).
OPERANDS = {
    "h": 16,
    "r": 32,
    "l": 64,
    "s": 32,
    "e": 16,
    "b": 16,
    "x": 32,
    "y": 32,
    "f": 32,
    "d": 64,
}
RESULT = {8: "H", 16: "H", 32: "R", 64: "L"}
INTEGERS = {f"{sign}{bits}": bits for sign in "su" for bits in (16, 32, 64)}
FLOATS = {"f16": "e", "f16x2": "x", "bf16": "b", "bf16x2": "y", "f32": "f", "f64": "d"}
ROUNDINGS = ("rn", "rz", "rm", "rp")
ORDERED = ("eq", "ne", "lt", "le", "gt", "ge")


def _form(instruction, bank, inputs, result=None):
    operands = ", ".join(f"{bank}{i}" for i in range(inputs))
    return f"{instruction} {result or RESULT[OPERANDS[bank]]}, {operands};"


def _bank(bits):
    return {8: "h", 16: "h", 32: "r", 64: "l"}[bits]


def _integer_forms():
    for kind, bits in INTEGERS.items():
        bank, out = _bank(bits), RESULT[bits]
        for name in ("add", "sub", "mul.lo", "mul.hi", "min", "max"):
            yield _form(f"{name}.{kind}", bank, 2)
        for name in ("mad.lo", "mad.hi", "sad"):
            yield _form(f"{name}.{kind}", bank, 3)
        for name in ("div", "rem"):
            yield f"or.b{bits} {out}, {bank}1, 2; {name}.{kind} {out}, {bank}0, {out};"
        yield f"shr.{kind} {out}, {bank}0, s0;"
        for test in ORDERED:
            yield _form(f"setp.{test}.{kind}", bank, 2, "P")
        if bits < 64:
            yield f"mad.wide.{kind} {RESULT[2 * bits]}, {bank}0, {bank}1, {_bank(2 * bits)}2;"
        if bits > 16:
            yield f"and.b32 R, s1, 31; bfe.{kind} {out}, {bank}0, s0, R;"
            yield _form(f"bfind.{kind}", bank, 1, "R")
            yield _form(f"bfind.shiftamt.{kind}", bank, 1, "R")
            for first, second in (("add", "addc"), ("sub", "subc")):
                low = f"{first}.cc.{kind} {out}, {bank}0, {bank}1;"
                yield f"{low} {second}.{kind} {out}, {bank}2, {out};"
            low = f"mad.lo.cc.{kind} {out}, {bank}0, {bank}1, {bank}2;"
            yield f"{low} madc.hi.{kind} {out}, {bank}0, {bank}1, {out};"
        if kind[0] == "s":
            yield from (_form(f"{name}.{kind}", bank, 1) for name in ("abs", "neg"))
    for bits in (16, 32, 64):
        bank, out = _bank(bits), RESULT[bits]
        yield from (_form(f"{name}.b{bits}", bank, 2) for name in ("and", "or", "xor"))
        yield from (_form(f"{name}.b{bits}", bank, 1) for name in ("not", "cnot"))
        yield f"shl.b{bits} {out}, {bank}0, s0;"
        yield f"selp.b{bits} {out}, {bank}0, {bank}1, odd;"
        if bits > 16:
            yield from (_form(f"{name}.b{bits}", bank, 1, "R") for name in ("popc", "clz"))
            yield _form(f"brev.b{bits}", bank, 1)
            yield f"bfi.b{bits} {out}, {bank}0, {bank}1, s0, s1;"
    for sign, mode in product("su", ("wrap", "clamp")):
        yield f"szext.{mode}.{sign}32 R, r0, s0;"
    for mode in ("wrap", "clamp"):
        yield from (f"shf.{way}.{mode}.b32 R, r0, r1, s0;" for way in "lr")
        yield f"bmsk.{mode}.b32 R, s0, s1;"
    for mode in ("", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"):
        yield _form(f"prmt.b32{mode}", "r", 3)
    for left, right in product(("s32", "u32"), repeat=2):
        yield from (
            _form(f"{dot}.{left}.{right}", "r", 3) for dot in ("dp4a", "dp2a.lo", "dp2a.hi")
        )
    for part, kind in product(("lo", "hi"), ("s32", "u32")):
        yield _form(f"mad24.{part}.{kind}", "r", 3)
    yield from (_form(f"{name}.s32", "r", 2) for name in ("add.sat", "sub.sat", "min.relu"))
    yield from (f"lop3.b32 R, r0, r1, r2, {table};" for table in (0x96, 0xE8, 0x1B))
    yield "and.b32 R, s0, 31; fns.b32 R, r0, R, 3;"
    yield "and.b32 R, s0, 31; fns.b32 R, r0, R, -2;"
    for name in ("add.u16x2", "min.u16x2", "max.s16x2", "min.relu.s16x2"):
        yield _form(name, "r", 2)
    yield "slct.b64.s32 L, l0, l1, r0;"
    yield "set.lt.u32.s32 R, r0, r1;"
    yield "set.hi.xor.f32.u32 R, r0, r1, !odd; add.rn.f32 R, R, f0;"
    yield "setp.lt.and.s32 _|P, r0, r1, odd;"
    yield "mov.b64 L, {h0, h1, h2, h3};"
    yield "mov.b64 {_, R}, l0;"


def _float_forms():
    for kind, bank in FLOATS.items():
        is_half, is_wide = kind.startswith("f16"), kind in ("f32", "f64")
        flushes = ("", ".ftz") if is_half or kind == "f32" else ("",)
        for ftz in flushes:
            for rounding in ROUNDINGS if is_wide else ("rn",):
                for name, inputs in (("add", 2), ("sub", 2), ("mul", 2), ("fma", 3)):
                    yield _form(f"{name}.{rounding}{ftz}.{kind}", bank, inputs)
                for name, inputs in (("div", 2), ("sqrt", 1), ("rcp", 1)) if is_wide else ():
                    yield _form(f"{name}.{rounding}{ftz}.{kind}", bank, inputs)
            yield from (_form(f"{name}{ftz}.{kind}", bank, 2) for name in ("min", "max"))
            yield from (_form(f"{name}{ftz}.{kind}", bank, 1) for name in ("abs", "neg"))
            for test in (*ORDERED, *(f"{test}u" for test in ORDERED), "num", "nan"):
                yield _form(f"setp.{test}{ftz}.{kind}", bank, 2, "_|P" if "x2" in kind else "P")
        if len(flushes) == 2:
            yield _form(f"fma.rn.sat.{kind}", bank, 3)
        if kind != "f64":
            yield _form(f"min.NaN.{kind}", bank, 2)
            yield _form(f"max.xorsign.abs.{kind}", bank, 2)
        if is_wide:
            yield _form(f"copysign.{kind}", bank, 2)
            for test in ("finite", "infinite", "number", "notanumber", "normal", "subnormal"):
                yield _form(f"testp.{test}.{kind}", bank, 1, "P")
        else:
            yield _form(f"fma.rn.relu.{kind}", bank, 3)
    yield "set.lt.f16x2.f16x2 R, x0, x1;"
    yield "set.geu.u32.bf16x2 R, y0, y1;"
    yield "set.gt.f32.f32 R, f0, f1; add.rn.f32 R, R, f2;"


def _conversions():
    integers = INTEGERS | {"s8": 8, "u8": 8}
    for (to, to_bits), (source, bits) in product(integers.items(), repeat=2):
        yield _form(f"cvt.{to}.{source}", _bank(bits), 1, RESULT[to_bits])
        if to_bits < bits:
            yield _form(f"cvt.sat.{to}.{source}", _bank(bits), 1, RESULT[to_bits])
    scalars = {kind: bank for kind, bank in FLOATS.items() if "x2" not in kind}
    for (kind, bank), rounding in product(scalars.items(), ROUNDINGS):
        out = RESULT[OPERANDS[bank]]
        yield _form(f"cvt.{rounding}i.{kind}.{kind}", bank, 1)
        for integer, bits in INTEGERS.items():
            yield _form(f"cvt.{rounding}.{kind}.{integer}", _bank(bits), 1, out)
            yield _form(f"cvt.{rounding}i.{integer}.{kind}", bank, 1, RESULT[bits])
        for wider in ("f32", "f64"):
            if OPERANDS[FLOATS[wider]] > OPERANDS[bank]:
                yield _form(f"cvt.{rounding}.{kind}.{wider}", FLOATS[wider], 1, out)
    yield from (_form(f"cvt.f32.{kind}", FLOATS[kind], 1, "R") for kind in ("f16", "bf16"))
    yield from (_form(f"cvt{ftz}.f64.f32", "f", 1, "L") for ftz in ("", ".ftz"))
    yield _form("cvt.f64.f16", "e", 1, "L")
    yield _form("cvt.rn.ftz.f32.f64", "d", 1, "R")
    for name in ("ftz.f32", "sat.f32", "rpi.ftz.s32", "rna.tf32", "rn.tf32", "rz.tf32"):
        yield _form(f"cvt.{name}.f32", "f", 1)
    for kind, extra in product(("f16x2", "bf16x2"), ("rn", "rz", "rn.relu", "rn.satfinite")):
        yield _form(f"cvt.{extra}.{kind}.f32", "f", 2)
    for kind in ("e4m3x2", "e5m2x2"):
        yield _form(f"cvt.rn.satfinite.{kind}.f32", "f", 2, "H")
        yield _form(f"cvt.rn.f16x2.{kind}", "h", 1, "R")


def _warp_forms():
    for mode, control in product(("up", "down", "bfly", "idx"), (0, 31, 0x181F, 0x1800, 0x1007)):
        yield f"shfl.sync.{mode}.b32 R|P, r0, s0, {control}, -1;"
    yield from (f"vote.sync.{mode}.pred P, rare, -1;" for mode in ("all", "any", "uni"))
    yield "vote.sync.ballot.b32 R, !odd, -1;"
    yield "match.any.sync.b32 R, s0, -1;"
    yield "selp.b64 L, l0, 0, rare; match.all.sync.b64 R|P, L, -1;"
    yield from (f"redux.sync.{name}.s32 R, r0, -1;" for name in ("add", "min", "max"))
    yield from (f"redux.sync.{name} R, r0, -1;" for name in ("min.u32", "and.b32", "xor.b32"))
    yield "elect.sync R|P, -1;"
    yield "bar.red.popc.u32 R, 1, odd;"
    yield from (f"bar.red.{name}.pred P, 1, rare;" for name in ("and", "or"))
    yield from (f"mov.u32 R, %lanemask_{name};" for name in ("eq", "lt", "le", "gt", "ge"))
    mma = "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64"
    tame = " ".join(f"cvt.rn.f64.s64 t{i}, l{i};" for i in range(4))
    yield f"{{ .reg .f64 t<4>; {tame} {mma} {{L, t0}}, {{t0}}, {{t1}}, {{t2, t3}}; }}"


def _atomic_forms():
    """Each thread has a word of its own, and the result is what the word then holds."""
    operations = {
        "r": ("add.u32", "inc.u32", "dec.u32", "min.s32", "max.u32", "and.b32", "exch.b32"),
        "l": ("add.u64", "min.u64", "max.s64", "or.b64", "xor.b64"),
        "s": ("cas.b32",),
        **{FLOATS[kind]: (f"add.noftz.{kind}",) for kind in ("f16", "f16x2", "bf16", "bf16x2")},
        **{FLOATS[kind]: (f"add.{kind}",) for kind in ("f32", "f64")},
    }
    for (bank, names), space in product(operations.items(), ("global", "shared")):
        bits, word = OPERANDS[bank], f"[own_{space}]"
        for name in names:
            operands = f"{bank}1, {bank}2" if "cas" in name else f"{bank}1"
            yield (
                f"st.{space}.b{bits} {word}, {bank}0; "
                f"atom.{space}.{name} {RESULT[bits]}, {word}, {operands}; "
                f"ld.volatile.{space}.b{bits} {RESULT[bits]}, {word};"
            )


FORMS = [*_integer_forms(), *_float_forms(), *_conversions(), *_warp_forms(), *_atomic_forms()]


def _floats(random, exponent_bits, fraction_bits):
    """Zeros, subnormals, infinities and NaNs, near neighbours of 1, and ties."""
    top, count = 2**exponent_bits - 1, (4, THREADS)
    near_one = np.clip(top // 2 + random.integers(-3, 12, count), 0, top)
    edge = random.choice([0, 0, 1, top - 1, top, top // 2 + min(31, top // 2)], count)
    exponent = np.choose(
        random.integers(0, 4, count), [edge, near_one, near_one, random.integers(0, top, count)]
    )
    cleared = random.choice(
        [0, 0, fraction_bits, *range(1, fraction_bits, fraction_bits // 4)], count
    )
    fraction = random.integers(0, 2**fraction_bits, count) >> cleared << cleared
    head = (random.integers(0, 2, count) << exponent_bits | exponent).astype("u8")
    return head << np.uint64(fraction_bits) | fraction.astype("u8")


def _integers(random, bits):
    count, top = (4, THREADS), 2**bits - 1
    edges = random.choice(np.array([0, 1, 2, top, top - 1, top // 2, top // 2 + 1], "u8"), count)
    any_width = random.integers(0, top, count, "u8") >> random.integers(0, bits, count, "u8")
    choices = [edges, any_width, top - any_width, random.integers(0, top, count, "u8")]
    return np.choose(random.integers(0, 4, count), choices)


def operands(seed):
    """Indexed by bank, register and thread."""
    random = np.random.default_rng(seed)
    half, bfloat = (lambda: _floats(random, 5, 10)), (lambda: _floats(random, 8, 7))
    banks = {bank: _integers(random, OPERANDS[bank]) for bank in "hrl"}
    banks |= {"s": random.integers(0, 70, (4, THREADS), "u8"), "e": half(), "b": bfloat()}
    banks |= {"x": half() << 16 | half(), "y": bfloat() << 16 | bfloat()}
    banks |= {"f": _floats(random, 8, 23), "d": _floats(random, 11, 52)}
    # PTX does not say which of two NaNs a sum of doubles keeps, and ptxas may swap them.
    banks["d"][np.isnan(banks["d"].view("f8"))] = 0xFFF80BC4443FFC14
    return np.stack([banks[bank] for bank in OPERANDS])


def kernel_text(forms=FORMS):
    """`forms(operands, results)` fills results[form][thread], in one block of THREADS threads."""
    row = 8 * THREADS
    lines = [f".reg .b{bits} {bank}<4>;" for bank, bits in OPERANDS.items()]
    for index, ((bank, bits), i) in enumerate(product(OPERANDS.items(), range(4))):
        lines.append(f"ld.global.b{bits} {bank}{i}, [source+{index * row}];")
    lines.append("and.b32 R, r3, 1; setp.ne.u32 odd, R, 0; setp.eq.u32 rare, s3, 0;")
    for index, form in enumerate(forms):
        lines += [
            f"add.u64 own_global, results, {index * row};",
            "mov.b16 H, 0; mov.b32 R, 0; mov.b64 L, 0; mov.pred P, 0;",
            form,
            "cvt.u64.u16 T, H; xor.b64 L, L, T; cvt.u64.u32 T, R; xor.b64 L, L, T;",
            "@P xor.b64 L, L, 0x100000000; st.global.b64 [own_global], L;",
        ]
    body = "\n".join(lines)
    return f""".version 8.4
.target sm_90
.address_size 64
.visible .entry forms(.param .u64 operands_, .param .u64 results_) .maxntid {THREADS}
{{
.reg .b16 H; .reg .b32 R, own_shared; .reg .b64 L, T, source, results, own_global;
.reg .pred P, odd, rare;
.shared .align 8 .b8 words[{row}];
ld.param.u64 source, [operands_]; ld.param.u64 results, [results_];
mov.u32 R, %tid.x; mad.wide.u32 source, R, 8, source; mad.wide.u32 results, R, 8, results;
mov.u32 own_shared, words; mad.lo.u32 own_shared, R, 8, own_shared;
{body}
}}
"""
