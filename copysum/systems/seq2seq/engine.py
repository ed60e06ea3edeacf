"""The search in CTranslate2, an optional engine that is faster on a CPU than transformers' `generate`."""

import tempfile
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig

from copysum.errors import UserError

# The converter reads these from a config, and transformers no longer writes them.
OLD_KEYS = {"bart": {"normalize_before": False}, "pegasus": {"normalize_before": True, "normalize_embedding": False}}


class CTranslate2:
    def __init__(self, network: Any, tokenizer: Any, int8: bool) -> None:
        """The weights are converted here, in a few seconds, so a model folder needs no second copy of them."""
        try:
            import ctranslate2
        except ImportError:
            raise UserError("`decode.engine: ctranslate2` needs that package: pip install ctranslate2") from None

        # The converter reads the weights from main memory, and scales them in place when it rounds them to int8.
        network = deepcopy(network).cpu()
        compute_type = "int8" if int8 and "int8" in ctranslate2.get_supported_compute_types("cpu") else "float32"

        class Converter(ctranslate2.converters.TransformersConverter):
            load_model = staticmethod(lambda *names, **options: network)
            load_tokenizer = staticmethod(lambda *names, **options: tokenizer)

        for key, value in OLD_KEYS.get(network.config.model_type, {}).items():
            setattr(network.config, key, value)
        self.tokenizer = tokenizer
        with tempfile.TemporaryDirectory() as folder:
            transformers_config, converted = Path(folder, "config.json"), str(Path(folder, "converted"))
            network.config.to_json_file(transformers_config)
            try:
                Converter(folder).convert(converted, quantization=compute_type)
            except (ValueError, KeyError, AttributeError):
                problem = f"CTranslate2 cannot convert this {network.config.model_type} model"
                raise UserError(f"{problem}: set `decode.engine: transformers`") from None
            # Its GPU code needs the libraries of one CUDA release, which may not be the one that torch brought.
            self.translator = ctranslate2.Translator(
                converted, "cpu", compute_type=compute_type, intra_threads=torch.get_num_threads()
            )

    def generate(self, documents: list[list[int]], config: GenerationConfig, limit: int) -> list[list[int]]:
        """The ids that `generate` gives: the decoder's start, and at most `limit` pieces, with their end."""
        pieces, first = self.tokenizer.convert_ids_to_tokens, config.forced_bos_token_id
        room = limit - (config.forced_eos_token_id is not None)
        results = self.translator.translate_batch(
            [pieces(ids) for ids in documents],
            None if first is None else [pieces([first])] * len(documents),
            beam_size=config.num_beams or 1,
            length_penalty=1 if config.length_penalty is None else config.length_penalty,
            no_repeat_ngram_size=config.no_repeat_ngram_size or 0,
            min_decoding_length=max(config.min_length - 1, 0),
            max_decoding_length=max(room, 1),
            max_input_length=0,
            return_end_token=True,
        )
        start = config.decoder_start_token_id
        found = [[start, *self.tokenizer.convert_tokens_to_ids(result.hypotheses[0])] for result in results]
        end = [] if config.forced_eos_token_id is None else [config.forced_eos_token_id]
        return [ids if ids[-1] == self.tokenizer.eos_token_id else ids + end for ids in found]
