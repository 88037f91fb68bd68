import pytest

from trainers.flags import training_flags


def parse(*args):
    return training_flags(None, epochs=5, batch_size=128, lr=1e-3).parse_args(args)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([], False),
        (["--synthetic"], True),
        (["--synthetic", "--epochs=1"], True),
        (["--synthetic=true"], True),
        (["--synthetic=false"], False),
    ],
)
def test_synthetic_is_a_switch_or_takes_a_value(args, expected):
    assert parse(*args).synthetic is expected


@pytest.mark.parametrize("arg", ["--synthetic=maybe", "--epochs=0", "--batch-size=-1", "--epochs=1.5"])
def test_bad_values_are_refused(arg, capsys):
    with pytest.raises(SystemExit):
        parse(arg)
    assert "expected" in capsys.readouterr().err
