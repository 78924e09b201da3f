"""TrackEval, run on MOTChallenge files with its own reader and preprocessing."""

import numpy as np

_CLEAR = {
    "mota": "MOTA", "mt": "MT", "ml": "ML", "fp": "CLR_FP", "fn": "CLR_FN", "recall": "CLR_Re",
    "precision": "CLR_Pr", "id_switches": "IDSW", "frag": "Frag",
}  # fmt: skip


def trackeval_scores(truth, predictions, lengths, benchmark="MOT17"):
    """Our metric names to TrackEval's values, for each clip and for "all"."""
    import trackeval

    quiet = {"PRINT_CONFIG": False}
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(truth),
            "GT_LOC_FORMAT": "{gt_folder}/{seq}.txt",
            "TRACKERS_FOLDER": str(predictions.parent),
            "TRACKERS_TO_EVAL": [predictions.name],
            "TRACKER_SUB_FOLDER": "",
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": dict(lengths),
            "BENCHMARK": benchmark,
            **quiet,
        }
    )
    kinds = trackeval.metrics
    results = {
        kind: {} for kind in (kinds.HOTA(), kinds.CLEAR({**quiet}), kinds.Identity({**quiet}))
    }
    for clip in lengths:
        raw = dataset.get_raw_seq_data(predictions.name, clip)
        prepared = dataset.get_preprocessed_seq_data(raw, "pedestrian")
        for metric, clips in results.items():
            clips[clip] = metric.eval_sequence(prepared)
    for metric, clips in results.items():
        clips["all"] = metric.combine_sequences(clips)
    hota, clear, identity = results.values()
    return {
        clip: {
            **{
                name.lower(): np.mean(hota[clip][name]) for name in ("HOTA", "DetA", "AssA", "LocA")
            },
            **{ours: clear[clip][theirs] for ours, theirs in _CLEAR.items()},
            "motp": 1 - clear[clip]["MOTP"],
            "idf1": identity[clip]["IDF1"],
        }
        for clip in hota
    }
