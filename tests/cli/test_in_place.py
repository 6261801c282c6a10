"""A branch works in place on an array that nothing needs afterwards."""

import pytest

T = "tensor<4096x4096xf32>"
ARRAY_BYTES = 4096 * 4096 * 4
INDEX = "tensor<i32>"


# Each of these gives the text that makes `y` of `x`.
def negate(x, y):
    return f"{y} = stablehlo.negate {x} : {T}"


def update(x, y):
    return f"""{y}_row = stablehlo.constant dense<1.0> : tensor<1x4096xf32>
    {y} = stablehlo.dynamic_update_slice {x}, {y}_row, %i, %i
        : ({T}, tensor<1x4096xf32>, {INDEX}, {INDEX}) -> {T}"""


def zeros(_, y):
    return f"{y} = stablehlo.constant dense<0.0> : {T}"


def square(x, y):
    return f"{y} = stablehlo.dot {x}, {x}, precision = [HIGHEST, HIGHEST] : ({T}, {T}) -> {T}"


def then(first, second):
    return lambda x, y: f"{first(x, x + '_t')}\n{second(x + '_t', y)}"


def case(*branches):
    """A branch of None returns the array as it is."""

    def text(x, y):
        regions = [
            f"{{ {branch(x, f'{y}_{n}')}\nstablehlo.return {y}_{n} : {T} }}"
            if branch
            else f"{{ stablehlo.return {x} : {T} }}"
            for n, branch in enumerate(branches)
        ]
        return f'{y} = "stablehlo.case"(%i) ({", ".join(regions)}) : ({INDEX}) -> {T}'

    return text


def loop(body):
    return lambda x, y: (
        f"""{y} = stablehlo.while({y}_in = {x}) : {T} cond {{ stablehlo.return %go : tensor<i1> }}
    do {{ {body(y + "_in", y + "_out")}\nstablehlo.return {y}_out : {T} }}"""
    )


def plus_input(make):
    return lambda x, y: f"{make(x, y + '_p')}\n{y} = stablehlo.add {x}, {y}_p : {T}"


def arrays_at_peak(podsim, folder, make, donates=True):
    donation = "{tf.aliasing_output = 0 : i32}" * donates
    (folder / "p.mlir").write_text(
        f"func.func @main(%x: {T} {donation}, %i: {INDEX}, %go: tensor<i1>) -> {T} {{"
        f"{make('%x', '%y')}\nreturn %y : {T} }}"
    )
    report = podsim("run", folder / "p.mlir", "--pod", "v5e-1", "--time-only")
    assert sum(array["bytes"] for array in report["largest_arrays"]) == report["hbm_peak_bytes"]
    return round(report["hbm_peak_bytes"] / ARRAY_BYTES, 2)


@pytest.mark.parametrize(
    "make",
    [
        case(None, negate),
        case(negate, None),
        case(update, negate, None),
        case(zeros, update),
        case(case(None, update), case(negate, zeros)),
        case(loop(update), None),
        loop(case(None, update)),
        loop(case(loop(case(negate, None)), None)),
        then(case(None, negate), case(update, None)),
    ],
)
def test_a_donated_array_is_held_once(podsim, tmp_path, make):
    assert arrays_at_peak(podsim, tmp_path, make) == 1
    assert arrays_at_peak(podsim, tmp_path, then(negate, make), donates=False) == 2


def test_an_array_that_is_still_needed_is_not_overwritten(podsim, tmp_path):
    assert arrays_at_peak(podsim, tmp_path, case(None, negate), donates=False) == 2
    assert arrays_at_peak(podsim, tmp_path, plus_input(case(None, negate))) == 2
    assert arrays_at_peak(podsim, tmp_path, case(None, plus_input(case(update, None)))) == 2


@pytest.mark.parametrize(
    "make", [case(negate, square), case(square, negate), case(then(square, square), None)]
)
def test_a_matmul_needs_its_operand_in_whichever_branch(podsim, tmp_path, make):
    assert arrays_at_peak(podsim, tmp_path, make) == 2


def test_a_loops_state_is_listed_as_what_it_started_as(podsim, tmp_path):
    arrays_at_peak(podsim, tmp_path, then(negate, loop(square)))
    report = podsim("run", tmp_path / "p.mlir", "--pod", "v5e-1", "--time-only")
    makers = {array["name"].split()[0] for array in report["largest_arrays"][:2]}
    assert makers == {"negate", "dot_general"}
