"""What other code prints stays out of the results."""

import sys

from assay.progress import printing_aside


def test_threads_that_set_printing_aside_in_any_order_give_it_back():
    output, first, second = sys.stdout, printing_aside(), printing_aside()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert sys.stdout is sys.stderr
    second.__exit__(None, None, None)
    assert sys.stdout is output
