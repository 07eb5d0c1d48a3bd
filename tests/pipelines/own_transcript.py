"""Prints Whisper's transcript of a short 16 kHz mono WAV file, with its own feature extractor."""

import sys
import wave

import numpy as np
from transformers import WhisperForConditionalGeneration, WhisperProcessor

MODEL = "openai/whisper-tiny"

with wave.open(sys.argv[1]) as wav:
    assert wav.getparams()[:3] == (1, 2, 16000) and wav.getnframes() <= 480000
    samples = np.frombuffer(wav.readframes(wav.getnframes()), "<i2") / np.float32(32768)
processor = WhisperProcessor.from_pretrained(MODEL)
features = processor(samples, sampling_rate=16000, return_tensors="pt").input_features
tokens = WhisperForConditionalGeneration.from_pretrained(MODEL).generate(features)
print(processor.decode(tokens[0], skip_special_tokens=True).strip())
