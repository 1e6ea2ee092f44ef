"""Finds the ultrasound picture on a scanner's screen: the one large patch of speckle among flat panels and text."""

import cv2
import numpy as np

from drivers.ultrasound.picture import DARK, INK_CONTRAST, Crop, grey, is_speckled, local_range, shrink

WORKING_ROWS = 720
MIN_SCREEN_SHARE = 0.05
MIN_PANEL_SHARE = 0.001
MAX_PANEL_SPREAD = 1.5  # in grey levels
THINNEST_PX = 15  # rulers and single lines of text are thinner
TEXT_REACH_PX = 31
FURNITURE_COST = 2.0  # so a row or column is left out once a third of it is panel or text
MARGIN_PX = 2


def find_picture(screen: np.ndarray) -> Crop | None:
    if min(screen.shape[:2]) < 2 * THINNEST_PX:
        return None
    scale = min(1.0, WORKING_ROWS / screen.shape[0])
    image = cv2.resize(grey(screen), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    smooth = cv2.blur(image, (3, 3))
    roughness = local_range(smooth)
    # Analogue video leaves noise on the panels. A screen that is all picture has no panel to measure it on.
    noise = min(int(np.quantile(roughness[::4, ::4], 0.15)), 2)
    flat = _without_specks(roughness <= 2 + noise, 3)
    patch = _largest_patch(_without_specks(~_without_specks(flat, 7), THINNEST_PX))
    if patch is None:
        return None
    furniture = _furniture(image, smooth, flat, patch, tolerance=2 + noise)
    found = _best_rectangle(np.where(furniture, -FURNITURE_COST, np.where(flat, 0.2, 1.0)), patch)
    crop = Crop(*(round(edge / scale) for edge in np.add(found, MARGIN_PX * np.array([1, 1, -2, -2]))))
    large = found.width * found.height >= MIN_SCREEN_SHARE * image.size and min(found[2:]) >= max(found[2:]) / 6
    return crop if large and crop.fits(screen) and is_speckled(shrink(screen, crop)) else None


def _without_specks(mask: np.ndarray, side: int) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8)).view(bool)


def _largest_patch(mask: np.ndarray) -> Crop | None:
    count, _, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    return Crop(*boxes[1 + boxes[1:, cv2.CC_STAT_AREA].argmax(), :4].tolist()) if count > 1 else None


def _furniture(image: np.ndarray, smooth: np.ndarray, flat: np.ndarray, patch: Crop, tolerance: int) -> np.ndarray:
    """Marks the panels, and the text on them with the gaps between its letters."""
    _, regions, boxes, _ = cv2.connectedComponentsWithStats(flat.view(np.uint8), connectivity=4)
    areas = boxes[:, cv2.CC_STAT_AREA]
    patch_and_below = patch._replace(height=len(image))
    ink = local_range(image) > INK_CONTRAST
    furniture = np.zeros(image.shape, bool)
    for number in 1 + np.flatnonzero(areas[1:] >= MIN_PANEL_SHARE * image.size):
        region = regions == number
        shade = np.float32(np.median(smooth[region]))
        within = np.count_nonzero(patch_and_below.cut(region)) >= 0.9 * areas[number]
        # Inside the picture, a dark flat region is a vessel or a shadow, and an uneven one is smooth tissue.
        if not (within and (shade <= DARK or np.abs(smooth[region] - shade).mean() > MAX_PANEL_SPREAD)):
            near = cv2.dilate(region.view(np.uint8), np.ones((TEXT_REACH_PX, TEXT_REACH_PX), np.uint8)).view(bool)
            furniture |= region | (near & (ink | (np.abs(image - shade) <= tolerance)))
    return furniture


def _best_rectangle(worth: np.ndarray, start: Crop) -> Crop:
    """The rectangle with about the greatest sum, by choosing its rows and its columns in turn."""
    columns = slice(start.left, start.left + start.width)
    for _ in range(3):
        rows = _best_run(worth[:, columns].sum(axis=1))
        columns = _best_run(worth[rows].sum(axis=0))
    return Crop(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)


def _best_run(worth: np.ndarray) -> slice:
    total = np.concatenate([[0], np.cumsum(worth)])
    stop = int(np.argmax(total - np.minimum.accumulate(total)))
    return slice(int(np.argmin(total[: stop + 1])), stop)
