"""How readily people said yes on one topic, or to one nugget, beyond what the wording explains.

Each TREC topic has its own assessor. Left alone, the network learns to tell the topics apart in order to guess that
person's habits, and on a new topic the guess is noise. So each example is trained with its groups' leniency added.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from fit.checker.examples import YES, Example

SIGNAL_SCALE = 10  # so that the penalty, which shrinks small groups, leaves the signals free


def leniencies(examples: Sequence[Example]) -> np.ndarray:
    """In log odds, from a logistic regression on the cheap signals and the groups."""
    if not examples[0].groups:
        return np.zeros(len(examples))
    groups = DictVectorizer().fit_transform(dict.fromkeys(example.groups, 1) for example in examples)
    signals = SIGNAL_SCALE * np.array([example.signals for example in examples])
    said_yes = [example.labels == YES for example in examples]
    fitted = LogisticRegression(max_iter=2000).fit(hstack([groups, signals]), said_yes)
    return groups @ fitted.coef_[0, : groups.shape[1]]
