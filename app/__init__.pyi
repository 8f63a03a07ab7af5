"""The public names. `__init__.py` imports each of them on first use."""

from .estimators import WaveletClassifier as WaveletClassifier
from .estimators import WaveletRegressor as WaveletRegressor
from .loading import load as load
from .model.dataset import Dataset as Dataset
from .model.emit.formula import formula as formula
from .model.errors import WavelutError as WavelutError
from .model.methods.fit import fit as fit
from .model.methods.online import Learner as Learner
from .model.methods.options import KondoOptions as KondoOptions
from .model.methods.options import LayersOptions as LayersOptions
from .model.methods.options import NeuronOptions as NeuronOptions
from .model.methods.options import PairwiseOptions as PairwiseOptions
from .model.quantize.precision import precision as precision
from .model.read.tables import read as read
from .model.run.free_run import free_run as free_run
from .model.series import lagged as lagged
from .options import Options as Options
from .pipeline.cores import component as component
from .pipeline.cores import export as export
from .pipeline.cores import quantize as quantize
from .pipeline.cores import stream as stream
from .pipeline.exports import c_source as c_source
from .pipeline.importing import import_perceptron as import_perceptron
from .pipeline.methods import define_wavelet as define_wavelet
from .pipeline.methods import train as train
