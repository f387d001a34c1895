"""The endings of recordings and annotations, which corpora are made of and outputs may never replace."""

_AUDIO = (
    ".wav .wave .flac .aif .aiff .aifc .sph .nist .rf64 .w64 .bwf .au .caf .ogg .opus .mp3 .m4a .aac .wma"
)
_CONTAINERS = ".webm .weba .mka .mkv .mp4 .m4b .m4v .mov .3gp .3gpp .3g2 .3ga .oga .spx .mp2 .amr .wv"
ORIGINALS = frozenset(_CONTAINERS.split())
"""What a browser, phone or camera saves, and users often convert."""
AUDIO_SUFFIXES = frozenset(_AUDIO.split()) | ORIGINALS
UNSOUGHT_AUDIO = ".snd", ".gsm", ".avi"
"""Recordings too, but not looked for in a folder."""

UNREAD_FORMATS = {
    ".exb": "EXMARaLDA",
    ".exs": "EXMARaLDA",
    ".cha": "CHAT",
    ".trs": "Transcriber",
    ".par": "BAS Partitur",
    ".xra": "SPPAS",
    ".hlb": "EMU",
    ".flk": "FOLKER",
    ".fln": "FOLKER",
    ".flextext": "FLEx",
    ".anvil": "ANVIL",
    ".antx": "Annotation Pro",
    ".srt": "SRT subtitle",
    ".vtt": "WebVTT subtitle",
    ".ctm": "CTM",
    ".stm": "STM",
    ".rttm": "RTTM",
    ".mlf": "HTK master label",
}
"""Annotations that are paired with their recordings only so that they can be named."""
_READ = (".textgrid", ".phn", ".wrd", ".phones", ".words", ".segs", ".lab", ".eaf", ".txt")
ANNOTATION_SUFFIXES = (*_READ, *UNREAD_FORMATS)
"""In order of preference, where a recording has several."""
