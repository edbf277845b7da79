from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT.parent / "shared" / "contracts" / "rabi-0.2.0"
