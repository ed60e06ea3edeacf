"""The import paths of earlier releases, which keep working."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# A module of release 0.1.0 and where it is now, or one name from it that has gone elsewhere.
MOVED = {
    "baselines.generators": "systems.baselines.generators",
    "baselines.lead": "systems.baselines.extracts",
    "baselines.settings": "systems.baselines.kinds",
    "baselines.textrank": "systems.baselines.extracts",
    "baselines.settings.Method": "systems.kinds.Method",
    "baselines.settings.Seq2Seq": "systems.seq2seq.settings.Seq2Seq",
    "cli.compare": "cli.score",
    "cli.import_allennlp": "cli.convert",
    "cli.study": "cli.project",
    "cli.workspace": "cli.project",
    "cli.workspace.init": "cli.start.init",
    "corpus.decoding": "corpus.encodings",
    "corpus.plaintext": "corpus.reading",
    "corpus.subsets": "corpus.splits",
    "corpus.tokenizing": "corpus.build",
    "corpus.wikitext": "corpus.mediawiki",
    "decoding.penalties": "systems.copynet.search",
    "decoding.prediction": "systems.copynet.system",
    "decoding.prediction.summed_loss": "training.trainable.summed_loss",
    "decoding.search": "systems.copynet.search",
    "decoding.selection": "systems.copynet.search",
    "decoding.settings": "systems.copynet.settings",
    "decoding.summarizer": "summarizer",
    "downloads": "storage.downloads",
    "embeddings.elmo_weights": "embeddings.elmo",
    "embeddings.hub_files": "hub.finding",
    "embeddings.mix": "systems.copynet.encoders",
    "embeddings.pieces": "embeddings.hub",
    "embeddings.pretrained": "hub.loading",
    "embeddings.vector_files": "embeddings.vectors",
    "evaluation.markup": "text.markup",
    "evaluation.predictions": "evaluation.prediction_files",
    "evaluation.scoring": "evaluation.prediction_files",
    "evaluation.stemming": "text.languages",
    "files": "storage.files",
    "hardware": "compute.hardware",
    "importing.allennlp": "systems.allennlp.importing",
    "importing.archive": "systems.allennlp.archive",
    "importing.settings": "systems.allennlp.config",
    "journal": "storage.journal",
    "linear": "compute.linear",
    "model.attention": "systems.copynet.attention",
    "model.copynet": "systems.copynet.network",
    "model.encoders": "systems.copynet.encoders",
    "model.examples": "systems.copynet.model",
    "model.fast_paths": "systems.copynet.fast_paths",
    "model.folder": "systems.copynet.system",
    "model.folder.read_origin": "systems.system.read_origin",
    "model.folder.save_tensors": "training.trainable.save_tensors",
    "model.history": "systems.copynet.network",
    "model.model": "systems.copynet.model",
    "model.settings": "systems.copynet.settings",
    "model.tagger": "systems.copynet.tagger",
    "params": "project.params",
    "report.experiment": "report.experiments",
    "report.experiment.Run": "report.experiments.ScoredRun",
    "report.formats": "report.write",
    "report.page": "report.write",
    "report.variants": "report.experiments",
    "study": "project.study",
    "study_results": "project.results",
    "text.characters": "text.markup",
    "text.clipped": "text.vocabulary",
    "text.sentences": "text.words",
    "text.settings": "text.vocabulary",
    "training.batches": "training.loop",
    "training.checkpoint": "training.progress",
    "training.curves": "training.progress",
    "workspace": "project.workspace",
}


class MovedModules(MetaPathFinder, Loader):
    """Asked last, so only for modules that no longer exist."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        known = any(f"copysum.{old}.".startswith(f"{name}.") for old in MOVED)
        return ModuleSpec(name, self, is_package=True) if known else None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("copysum.")
        if old not in MOVED:  # a package, of which only the modules have a new place
            return
        home = import_module(f"copysum.{MOVED[old]}")
        if not (strays := {key: new.rpartition(".") for key, new in MOVED.items() if key.startswith(f"{old}.")}):
            sys.modules[module.__name__] = home
            return
        vars(module).update({name: value for name, value in vars(home).items() if not name.startswith("__")})
        for key, (place, _, name) in strays.items():
            setattr(module, key.rpartition(".")[2], getattr(import_module(f"copysum.{place}"), name))
