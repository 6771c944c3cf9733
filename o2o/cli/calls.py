"""What the commands take from Python beyond the command line's words."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from o2o.errors import O2OError
from o2o.settings.request import Override, as_words, key_of

if TYPE_CHECKING:
    from o2o.data.lent import Arrays, Factory


@contextlib.contextmanager
def words_for(
    overrides: Sequence[Override], data: "Arrays | None", env: "Factory | None", task: str | None = None
) -> Iterator[list[str]]:
    """`task` is chosen if something is lent and no other is asked for."""
    from o2o.data.lent import lending  # late, so that help doesn't wait

    words = as_words(overrides)
    with lending(data, env) as naming:
        for word in naming:
            if key_of(word) in map(key_of, words):
                raise O2OError(f"Pass {'data' if 'dataset' in word else 'env'}= or {key_of(word)}, not both.")
        chooses = task and naming and "task" not in map(key_of, words)
        yield [f"task={task}"] * bool(chooses) + words + naming
