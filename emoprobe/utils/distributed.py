"""Process coordination under torchrun."""

import atexit
import os
from datetime import timedelta
from functools import cache
from typing import Any

from emoprobe.errors import UserError

# A process can wait for a whole job, as after a resume. Gloo still reports a dead peer at once.
BARRIER_TIMEOUT = timedelta(days=14)


def require_single_process(operation: str) -> None:
    """Reject an operation that cannot be distributed.

    Args:
        operation: Its name, for the error message.

    Raises:
        UserError: If `WORLD_SIZE` is not 1.
    """
    if get_process_count() != 1:
        raise UserError(
            f"{operation} cannot be shared between processes. Start it without torchrun."
        )


def get_process_count() -> int:
    """Read the number of processes from torchrun's environment.

    Returns:
        `WORLD_SIZE`, or 1.
    """
    return int(os.environ.get("WORLD_SIZE", 1))


def get_process_index() -> int:
    """Read the rank of this process from torchrun's environment.

    Returns:
        `RANK`, or 0 for a single process.
    """
    return int(os.environ.get("RANK", 0)) if get_process_count() > 1 else 0


def select_process_device() -> Any:
    """Assign this process a device. Imports torch only if there are several processes.

    Returns:
        A `torch.device`, or None for a single process, which selects its own.
    """
    if get_process_count() == 1:
        return None
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None or accelerator.type == "mps":  # MPS is one device for all processes
        return torch.device("cpu")
    index = int(os.environ.get("LOCAL_RANK", 0)) % torch.accelerator.device_count()
    return torch.device(accelerator.type, index)


def wait_for_processes() -> None:
    """Block until every process calls this. Imports torch only if there are several."""
    if get_process_count() > 1:
        import torch.distributed

        torch.distributed.barrier(_create_barrier_group())


@cache
def _create_barrier_group() -> Any:
    """Use Gloo on any hardware, because the processes exchange files and no tensors."""
    import torch.distributed

    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("gloo", timeout=BARRIER_TIMEOUT)
        atexit.register(torch.distributed.destroy_process_group)
    return torch.distributed.new_group(backend="gloo", timeout=BARRIER_TIMEOUT)
