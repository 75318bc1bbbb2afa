"""Whether FTOPNet learns by itself, on rendered scenes where the right places are known."""

import measure  # noqa: F401 - it puts tests/ on the path
import numpy as np

from support.table_trial import learn_tables, measure_on_tables

if __name__ == "__main__":
    runs = [measure_on_tables(learn_tables(1000, seed), scenes=300) for seed in range(8)]
    for name in runs[0]:
        values = [run[name] for run in runs]
        print(f"{name}: {np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}")
