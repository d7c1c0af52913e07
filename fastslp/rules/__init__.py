"""Classification rules. Each has a text form too: `RDA(ridge=1)` is "rda:ridge=1"."""

from fastslp.rules._blend import Blend
from fastslp.rules._foreign import Custom
from fastslp.rules._friedman import Friedman
from fastslp.rules._gibbs import Gibbs
from fastslp.rules._least_squares import LeastSquares, PseudoFisher
from fastslp.rules._logistic import Logistic
from fastslp.rules._margin import MaxMargin
from fastslp.rules._min_error import MinError
from fastslp.rules._neighbours import KNN
from fastslp.rules._network import Network
from fastslp.rules._perceptron import Perceptron, PerceptronCV
from fastslp.rules._plain import Euclidean, Fisher
from fastslp.rules._pooled import LDA, Diagonal
from fastslp.rules._quadratic import QDA, NaiveBayes
from fastslp.rules._rda import RDA
from fastslp.rules._robust import Robust
from fastslp.rules._rule import Rule
from fastslp.rules._svm import SVM

__all__ = [
    "KNN",
    "LDA",
    "QDA",
    "RDA",
    "SVM",
    "Blend",
    "Custom",
    "Diagonal",
    "Euclidean",
    "Fisher",
    "Friedman",
    "Gibbs",
    "LeastSquares",
    "Logistic",
    "MaxMargin",
    "MinError",
    "NaiveBayes",
    "Network",
    "Perceptron",
    "PerceptronCV",
    "PseudoFisher",
    "Robust",
    "Rule",
]
