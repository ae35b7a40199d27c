"""A cell makes only the calls that it is about, beside those that docs/extending.md lists."""

import os

import pytest

START = "DriverGetVersion Init DeviceGet DevicePrimaryCtxRetain CtxSetCurrent CtxGetCurrent"
WAIT = "StreamCreate StreamSynchronize CtxSynchronize ThreadExchangeStreamCaptureMode"
MEMORY = "MemAlloc MemcpyHtoDAsync MemcpyDtoHAsync"
LAUNCH = "GraphInstantiateWithFlags GraphLaunch GraphExecDestroy GraphDestroy"
KERNELS = "LibraryLoadData LibraryGetKernel KernelGetFunction"
CAPTURE = "StreamBeginCapture StreamEndCapture"
COPY = "src=device/dst=device"

CELLS = {
    f"copy.replay/{COPY}/path=explicit/via=typed": "GraphCreate GraphAddMemcpyNode",
    f"copy.replay/{COPY}/path=explicit/via=generic": "GraphCreate GraphAddNode",
    f"copy.replay/{COPY}/path=capture_thread/via=generic": f"{CAPTURE} MemcpyAsync",
    f"copy.update_whole/{COPY}/path=capture_thread/via=typed": (
        f"{CAPTURE} MemcpyDtoDAsync GraphExecUpdate"
    ),
    f"copy.update_node/{COPY}/path=explicit/via=typed": (
        "GraphCreate GraphAddMemcpyNode GraphExecMemcpyNodeSetParams"
    ),
    f"copy.edit/{COPY}/path=clone/via=generic": (
        "GraphCreate GraphAddNode GraphClone GraphNodeFindInClone GraphNodeSetParams"
    ),
    f"copy.replay/{COPY}/path=if/via=typed": (
        "GraphCreate GraphConditionalHandleCreate GraphAddNode StreamBeginCaptureToGraph "
        "MemcpyDtoDAsync StreamEndCapture"
    ),
    "node.disable/node=memset_1d/mem=device/path=explicit/via=typed": (
        "GraphCreate GraphAddMemsetNode GraphNodeSetEnabled GraphNodeGetEnabled"
    ),
    "node.update_whole/node=kernel/mem=device/path=capture_thread/via=typed": (
        f"{KERNELS} {CAPTURE} LaunchKernel GraphExecUpdate"
    ),
    "driver.upload": f"{KERNELS} GraphCreate GraphAddKernelNode GraphUpload",
}


def run_offering(cts, cell, calls):
    cts.program = os.environ["GRAPHLET_CTS"]
    names = " ".join([START, WAIT, MEMORY, LAUNCH, *calls]).split()
    offers = "".join(f" cu{name} " for name in names)
    return cts.run(f"--filter={cell}", "--max-reruns=0", defect="few_calls", OFFERS=offers)


@pytest.mark.parametrize("cell", CELLS)
def test_a_cell_passes_with_only_its_own_calls(cts, cell):
    run = run_offering(cts, cell, CELLS[cell].split())
    assert run.cells[cell]["outcome"] == "pass", run.stdout


@pytest.mark.parametrize(
    ("test", "call"),
    [("path=if", "StreamBeginCaptureToGraph"), ("node.disable", "GraphNodeSetEnabled")],
)
def test_a_bare_cell_makes_the_call_that_the_library_avoids(cts, test, call):
    (cell,) = (name for name in CELLS if test in name)
    run = run_offering(cts, cell, [name for name in CELLS[cell].split() if name != call])
    assert run.cells[cell]["cause"] == f"cu{call} is absent"
