import factories
import pytest

from emoprobe import UserError
from emoprobe.training import sweep, train
from emoprobe.utils.files import lock_output


@pytest.mark.parametrize("run", [train, sweep])
def test_second_run_on_one_output_is_refused(run, encoder, tmp_path):
    output = tmp_path / "output"
    with lock_output(output), pytest.raises(UserError, match="Another job is writing"):
        run(factories.build_corpus(40), output, encoder=encoder)
    assert list(tmp_path.iterdir()) == []
