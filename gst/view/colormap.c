/* The picture's colours. */
#include <math.h>

#include "gst/view/scene.h"

#define OPAQUE 0xff000000u

/* Magma, inferno, viridis and plasma are by Nathaniel J. Smith, Stefan van der Walt and (viridis)
 * Eric Firing, who released them under CC0. Lines between these evenly spaced samples stay within
 * 4/255 of the originals. */
static const guint32 magma[] = {0x000004, 0x030311, 0x0a0822, 0x130d33, 0x1d1146, 0x28115a,
    0x36106a, 0x430f76, 0x50127c, 0x5d177f, 0x691c81, 0x762181, 0x822681, 0x8f2a81, 0x9c2e7f,
    0xa9327d, 0xb63779, 0xc33b75, 0xcf4170, 0xdb486a, 0xe65163, 0xee5c5e, 0xf5695c, 0xf9785d,
    0xfb8761, 0xfd9668, 0xfea571, 0xfeb47b, 0xfec387, 0xfed194, 0xfde0a2, 0xfceeb0, 0xfcfdbf};
static const guint32 inferno[] = {0x000004, 0x040312, 0x0b0724, 0x150b37, 0x210c4a, 0x2e0a5a,
    0x3c0965, 0x4a0c6b, 0x57106d, 0x63146e, 0x70196e, 0x7d1e6d, 0x89226a, 0x962766, 0xa32b61,
    0xaf315c, 0xbb3755, 0xc63e4d, 0xd14644, 0xdb4f3b, 0xe35932, 0xeb6528, 0xf1711e, 0xf67f14,
    0xf98d0a, 0xfb9c06, 0xfcab0f, 0xfbba1f, 0xf9ca32, 0xf5d949, 0xf2e865, 0xf3f586, 0xfcffa4};
static const guint32 viridis[] = {0x440154, 0x470d60, 0x48186a, 0x482374, 0x472d7b, 0x453681,
    0x424086, 0x3f4989, 0x3b528b, 0x375a8d, 0x33638d, 0x2f6a8e, 0x2c728e, 0x297a8e, 0x26818e,
    0x23898e, 0x21908c, 0x1f988b, 0x1f9f88, 0x21a685, 0x28ae80, 0x31b57b, 0x3ebc74, 0x4cc26c,
    0x5dc963, 0x6ece58, 0x82d34c, 0x96d83f, 0xabdc32, 0xc0df24, 0xd5e21a, 0xeae51a, 0xfde725};
static const guint32 plasma[] = {0x0d0887, 0x220690, 0x310596, 0x3f049c, 0x4c02a1, 0x5901a5,
    0x6600a7, 0x7201a8, 0x7e03a8, 0x8909a6, 0x9511a2, 0x9f1a9c, 0xa92396, 0xb22c8e, 0xbb3587,
    0xc33e80, 0xcb4778, 0xd25071, 0xd9596a, 0xe06263, 0xe66c5c, 0xeb7555, 0xf07f4f, 0xf48a48,
    0xf89441, 0xfb9f3a, 0xfdab33, 0xfeb72d, 0xfdc328, 0xfcd025, 0xf9dd25, 0xf5eb27, 0xf0f921};
static const guint32 gray[] = {0x000000, 0xffffff};
static const guint32 gray_inverted[] = {0xffffff, 0x000000};

static const struct {
  const guint32 *samples;
  guint count;
} colormaps[] = {
    [SPEC_COLORMAP_MAGMA] = {magma, G_N_ELEMENTS (magma)},
    [SPEC_COLORMAP_INFERNO] = {inferno, G_N_ELEMENTS (inferno)},
    [SPEC_COLORMAP_VIRIDIS] = {viridis, G_N_ELEMENTS (viridis)},
    [SPEC_COLORMAP_PLASMA] = {plasma, G_N_ELEMENTS (plasma)},
    [SPEC_COLORMAP_GRAY] = {gray, G_N_ELEMENTS (gray)},
    [SPEC_COLORMAP_GRAY_INVERTED] = {gray_inverted, G_N_ELEMENTS (gray_inverted)},
};

static guint32
blend (guint32 from, guint32 to, gdouble share)
{
  guint32 color = OPAQUE;
  for (guint shift = 0; shift < 24; shift += 8) {
    const gdouble a = (from >> shift) & 0xff;
    const gdouble b = (to >> shift) & 0xff;
    color |= (guint32) lround (a + (b - a) * share) << shift;
  }
  return color;
}

void
spec_palette_init (SpecPalette *palette, SpecColormap colormap, SpecTheme theme)
{
  const guint32 *samples = colormaps[colormap].samples;
  const guint last = colormaps[colormap].count - 1;
  for (guint i = 0; i < SPEC_SHADES; i++) {
    const gdouble place = (gdouble) i * last / (SPEC_SHADES - 1);
    const guint below = MIN ((guint) place, last - 1);
    palette->shades[i] = blend (samples[below], samples[below + 1], place - below);
  }

  /* No colour map holds these bluish grays, so missing data never passes for a level. */
  const gboolean dark = theme == SPEC_THEME_DARK;
  palette->no_data = OPAQUE | (dark ? 0x1f2229 : 0xe4e8ef);
  palette->no_data_hatch = OPAQUE | (dark ? 0x3a3f4b : 0xb9c0cc);
  palette->background = OPAQUE | (dark ? 0x121318 : 0xffffff);
  palette->lines = OPAQUE | (dark ? 0x7c818d : 0x3c4048);
  palette->text = OPAQUE | (dark ? 0xdcdfe6 : 0x16181d);
  palette->grid = OPAQUE | (dark ? 0x2a2d36 : 0xe2e4e9);
  palette->mean = OPAQUE | (dark ? 0xffffff : 0x000000);
  palette->maximum = OPAQUE | (dark ? 0xff7a59 : 0xd1401f);
  palette->latest = OPAQUE | (dark ? 0xffd84d : 0xd99a00);
}

/* Shades of blue, which readers with any colour vision can tell from the other lines. */
guint32
spec_palette_get_percentile_color (SpecTheme theme, gdouble share)
{
  return theme == SPEC_THEME_DARK ? blend (0x4a68e0, 0x8fe6ff, share)
                                  : blend (0x2a2fa8, 0x45bdee, share);
}
