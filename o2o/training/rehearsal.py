"""What can be told of a run without its data."""

import json

from minari.dataset.minari_dataset import DATASET_ID_RE

from o2o.data.locate import open_source
from o2o.training.experiment import Experiment
from o2o.training.run import checked_before_loading
from o2o.training.starting_point import pretraining_settings


def rehearse(experiment: Experiment) -> tuple[Experiment, str]:
    """Refuses what `run` would before it has the data. Returns the experiment as it would run, and a key.

    That is equal where pretrainings are. The real key has the data's fingerprint and the hardware,
    in place of the settings that lead to them.
    """
    experiment, _ = checked_before_loading(experiment)
    settings = experiment.settings
    dataset = settings.task.dataset
    if dataset and not DATASET_ID_RE.match(dataset):  # so a path, and no name that could be downloaded
        open_source(dataset, can_generate=False, env_id=settings.task.env_id)
    inputs = [
        pretraining_settings(experiment),
        experiment.agents["offline"].digest,
        vars(settings.task) | {"accept": None},
        [str(experiment.sweep), experiment.device.type, settings.threads],
    ]
    return experiment, json.dumps(inputs, sort_keys=True, default=vars)
