"""Classification rules. Each has a text form too: `RDA(ridge=1)` is "rda:ridge=1"."""

from fastslp.rules._blend import Blend
from fastslp.rules._foreign import Custom
from fastslp.rules._gibbs import Gibbs
from fastslp.rules._least_squares import LeastSquares, PseudoFisher
from fastslp.rules._logistic import Logistic
from fastslp.rules._margin import MaxMargin
from fastslp.rules._min_error import MinError
from fastslp.rules._network import Network
from fastslp.rules._perceptron import Perceptron, PerceptronCV
from fastslp.rules._plain import Euclidean, Fisher
from fastslp.rules._rda import RDA
from fastslp.rules._robust import Robust
from fastslp.rules._rule import Rule
from fastslp.rules._svm import SVM

__all__ = [
    "RDA",
    "SVM",
    "Blend",
    "Custom",
    "Euclidean",
    "Fisher",
    "Gibbs",
    "LeastSquares",
    "Logistic",
    "MaxMargin",
    "MinError",
    "Network",
    "Perceptron",
    "PerceptronCV",
    "PseudoFisher",
    "Robust",
    "Rule",
]
