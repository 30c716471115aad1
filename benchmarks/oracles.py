"""What a detector that knows the simulator's true parameters makes of the hardest attacks.

python benchmarks/oracles.py

Each sees the true path or carrier with no noise, and has the monitor's own thresholds.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from days import RADIOS, site_days
from scipy import stats
from sklearn.mixture import GaussianMixture

from gnuradio.rff.identity.parameters import Parameters
from gnuradio.rff.phy import HART_CHANNELS, channel_center_hz
from gnuradio.rff.sim import paths
from gnuradio.rff.sim.days import Attack, Sending
from gnuradio.rff.sim.plant import Site
from gnuradio.rff.sim.room import Place

PERIOD_S, TRIALS = 60.0, 400
THRESHOLD_NATS = -math.log(PERIOD_S * Parameters().attacks_per_s / 2)
SITE = Site(7001, TRIALS, room="hall")
_PASSERS = paths.PASSER * np.exp(paths.PASSER_SIGMA * stats.norm.ppf(np.arange(0.5, 12) / 12))
SIZES = np.hypot(paths.TREMOR, [0, *_PASSERS])
USUAL = np.array([1 - paths.SPELL_SHARE, *[paths.SPELL_SHARE / 12] * 12])


def seen(delays_s: np.ndarray, gains: np.ndarray, channel: int) -> np.ndarray:
    """Amplitude and slope over 1 MHz, for each row of `gains`."""
    band_hz = channel_center_hz(channel) + np.array([-0.5e6, 0, 0.5e6])
    low, middle, high = np.abs(Place(delays_s, gains.T).response(band_hz))
    return np.stack([middle, high - low], -1)


def densities(steady: Place, channel: int, heard: np.ndarray) -> np.ndarray:
    """Of `heard`, for each size of disturbance."""
    rng, echoes = np.random.default_rng(channel), len(steady.gains) - 1
    unit = np.insert(rng.standard_normal((400, 2 * echoes)).view(complex), 0, 0, 1)
    unit /= math.sqrt(2 * echoes)
    draws = (seen(steady.delays_s, steady.gains + size * unit, channel) for size in SIZES)
    return np.array([stats.multivariate_normal(d.mean(0), np.cov(d.T)).pdf(heard) for d in draws])


def honest_nats(frames: Sequence[tuple[float, np.ndarray]]) -> float:
    """The forward algorithm over the spells, given each frame's time and densities."""
    belief, nats, last_s = USUAL, 0.0, frames[0][0]
    for time_s, by_size in frames:
        stays = math.exp((last_s - time_s) / (paths.SPELL_S * (1 - paths.SPELL_SHARE)))
        belief = (stays * belief + (1 - stays) * USUAL) * (by_size + 1e-300)
        nats, belief, last_s = nats + math.log(belief.sum()), belief / belief.sum(), time_s
    return nats


def clone_beside(address: int, forgeries: int, anywhere: Any) -> bool:
    """It is also told which frames are forged, and that no echo changes for good."""
    rng = np.random.default_rng(address)
    genuine, clone = (paths.Path(SITE, address, number, 0, 1) for number in (0, 1))
    times_s = (np.arange(forgeries)[:, None] + rng.random((forgeries, 2))) * PERIOD_S + 3600
    everyone, own, visited, nats = [], [], set(), 0.0
    for time_s, is_forged in sorted((t, bool(n)) for row in times_s for n, t in enumerate(row)):
        channel, path = int(rng.choice(HART_CHANNELS)), clone if is_forged else genuine
        place = path.at(time_s, int(time_s * 100))
        heard = seen(place.delays_s, place.gains, channel)
        everyone.append((time_s, densities(genuine.steady(time_s), channel, heard)))
        nats += math.log(0.5)
        if not is_forged:
            own.append(everyone[-1])
        elif channel in visited:
            nats += math.log(USUAL @ densities(clone.steady(time_s), channel, heard))
        else:
            nats += anywhere.score_samples([heard])[0]
            visited.add(channel)
        if nats + (honest_nats(own) if own else 0) - honest_nats(everyone) >= THRESHOLD_NATS:
            return True
    return False


def profile(place: Place) -> np.ndarray:
    return np.array([seen(place.delays_s, place.gains, channel) for channel in HART_CHANNELS])


def swaps_told_by_crystal() -> float:
    """It knows that no honest crystal ever jumps, and how far each walks in a minute."""
    caught = []
    for seed in range(7001, 7005):
        days = site_days(seed, "iq-alike")

        def ppm(address: int, minute: int, attack: Attack | None = None, days: Any = days) -> float:
            sent = days.transmission(Sending(60.0 * minute, 0, address, attack), 0)
            return float(sent.transmitter.ppm(sent.warming_c))

        for address in range(1, RADIOS + 1):
            walk_ppm = np.std(np.diff([ppm(address, minute) for minute in range(120)]))
            for number in range(1, 7):
                twin = Attack("twin-in-place", address, 2, number=number)
                step_ppm = ppm(address, 120, twin) - ppm(address, 119)
                caught.append((step_ppm / walk_ppm) ** 2 / 2 >= THRESHOLD_NATS)
    return float(np.mean(caught))


if __name__ == "__main__":
    places = [profile(paths.Path(SITE, n, 2, 0, 1).steady(0)) for n in range(TRIALS)]
    anywhere = GaussianMixture(12, random_state=0).fit(np.vstack(places))
    for count in 5, 10:
        share = np.mean([clone_beside(address, count, anywhere) for address in range(TRIALS)])
        print(f"a clone beside, within {count} frames: {share:.0%}", flush=True)
    print(f"a twin swapped in, by its crystal alone: {swaps_told_by_crystal():.0%}")
