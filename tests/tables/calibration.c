#include "io/tables/tables.h"

#include <math.h>
#include <string.h>

#include "tests/tables/suites.h"

/* Each of these is the same curve. */
static const gdouble curve[] = {10, -172.5, 1250, -170, 100000, -175.25};
static const char *const spellings[] = {
    "10,-172.5\n1250,-170\n100000,-175.25",
    "\xef\xbb\xbf"
    "Frequency (Hz),Sensitivity (dB re 1 "
    "V/\xc2\xb5Pa)\r\n10,-172.5\r\n1250,-170\r\n1e5,-175.25\r\n",
    "Frequenz;\xdc"
    "bertragungsma\xdf\r10;-172,5\r1.250;-170\r100.000;-175,25\r;\r",
    "sep=;\n10;\xe2\x88\x92"
    "172,5;\n1 250;-170;\n100\xc2\xa0"
    "000;-175,25;\n",
    "\"10\",\"-172.5\"\n\"1,250\",\"-170\"\n\"100,000\",\"-175.25\"\n",
    "\"10\",\"-172,5\"\n\"1250\",\"-170\"\n\"100000\",\"-175,25\"\n",
    "Hydrophone 4711, 10 Hz to 100 "
    "kHz\n\nGain,12\nf,level\n100000,-175.25\n10,-172.5\n1250,-170\n10,-172.5\nEnd\n",
    "Hydrophone 4711, 10 Hz to 100 kHz\n10,-172.5\n1250,-170\n100000,-175.25\n",
    "f/kHz\tdB/Hz\n0,01\t-172,5\n1,250\t-170\n100\t-175,25\n",
    "Frequency,Sensitivity\n[kHz],[dB]\n0.01,-172.5\n1.250,-170\n100,-175.25\n",
    "# Frequency (kHz)  Level (dB)\n  0.01  -172.5\n# checked twice\n  1.25  -170\n100    "
    "-175.25\n",
    "Freq (MHz)   Sensitivity (dB)\n1e-5 -172,5\n0,00125 -170\n0,1 -175,25\n",
    "\"Sens Factor =-.667dB, SERNO: 7001234\"\n10.0\t-172.5\n1250\t-170\n100000\t-175.25\n",
    "*1000Hz\t-38.1\n\nHz\tdB\n10\t-172.5\n1250\t-170\n100000\t-175.25\n",
    ",sensitivity,frequency\n0,-172.5,10\n1,-170,1250\n2,-175.25,100000\n",
    "Hz,dB,Phase,Note\n10,-172.5,3,\"cold, wet\"\n1250,-170,2\n100000,-175.25,1,run 1 2\n",
    "10;-172,5\n1\xc2\xa0"
    "250;-170\n100000;-175,25\n",
    "Hz,dB re 1 V/\xb5Pa\n10,-172.5\n1250,-170\n100000,-175.25\n",
    "Jos\xe9, at 20 \xb0"
    "C\nf/kHz;V/\xb5Pa (dB)\n0,01;-172,5\n1,25;-170\n100;-175,25\n",
    "Hz;dB re 1 V/\265Pa\n10;\226172,5\n1250;\226170\n100000;\226175,25\n",
    "10 Hz, -172.5 dB\n1.25 kHz, -170 dB\n100k, -175.25 dB\n",
};

static GBytes *
wrap (const char *text)
{
  return g_bytes_new_static (text, strlen (text));
}

static void
expect_curve (GBytes *contents, const char *text)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecTable) table = spec_calibration_parse_table (contents, NULL, &error);
  gboolean right = table && table->rows == 3 && table->columns == 2;
  for (guint i = 0; right && i < G_N_ELEMENTS (curve); i++)
    right = fabs (table->values[i] - curve[i]) < 1e-9;
  if (!right)
    g_test_fail_printf ("%s\n%s", text, error ? error->message : "gives another curve");
}

static void
test_spellings (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (spellings); i++) {
    g_autoptr (GBytes) contents = wrap (spellings[i]);
    expect_curve (contents, spellings[i]);
  }
  for (guint big_endian = 0; big_endian < 2; big_endian++) {
    gsize size = 0;
    char *wide = g_convert (
        spellings[1], -1, big_endian ? "UTF-16BE" : "UTF-16LE", "UTF-8", NULL, &size, NULL);
    g_autoptr (GBytes) contents = g_bytes_new_take (wide, size);
    expect_curve (contents, "UTF-16");
  }
}

static void
test_units_become_decibels_re_one_volt (void)
{
  /* Each is 50 mV for a unit at 10 Hz. */
  static const char *const files[] = {
      "Frequency (Hz),Sensitivity (mV/Pa)\n10,50\n",
      "freq_hz,sens_mv_per_pa\n10,50\n",
      "FREQUENCY;SENSITIVITY;PHASE\n[KHZ];[MV/PA];[DEG]\n0,01;50,0;3\n",
      "Hz,V/Pa,Phase\n10,0.05,3\n",
      "Hz;\xb5V/Pa\n10;50000\n",
      "Hz,\xce\xbcV Pa-1\n10,5e4\n",
      "millivolts per g,f (Hz)\n50,10\n",
      "Frequency (Hz)   Sensitivity (mV/Pa)\n10 50\n",
      "# Hz, mV/Pa\n10,50\n",
      "Hz,Sensitivity (mV/Pa),Deviation (dB)\n10,50,0.1\n",
      "Hz,Sensitivity (mV/Pa),Sensitivity (dB re 1 V/Pa)\n10,1,-26.0206\n",
      "Hz,dB re 1 mV/Pa\n10,33.9794\n",
      "Hz;dB rel. 12,5 mV/Pa\n10;12,0412\n",
      "Hz,Sensitivity (M V/Pa)\n10,50\n",
      "Hz,Sensitivity in V/Pa\n10,0.05\n",
      "hz,db_re_1_mv_per_pa\n10,33.9794\n",
      "Hz;uV/Pa\n10;50.000\n20;999,5\n",
      "freq_k_hz,mV/Pa\n0.01,50\n",
      "Hz,dBV/Pa\n10,-26.0206\n",
      "Nominal sensitivity 50 mV/Pa\n10,-26.0206\n",
      "Hz,Level\n10,-26.0206\n",
      "Frequency,Sensitivity,Unit\n10,50,mV/Pa\n",
      "Unit;Frequency;Sensitivity\nV/Pa;10;0,05\n",
      "0.01,kHz,50,mV/Pa\n",
      "Frequency,Sensitivity,Unit\n20,-20,dB\n10,50,mV/Pa\n",
      "Frequency,Sensitivity,Unit\n20,60,mV/Pa\n10,50,\n",
      "Frequency,Sensitivity,Unit\n10,33.9794,dB re 1 mV/Pa\n",
      "Hz,Sensitivity (dB),Reference\n10,33.9794,mV/Pa\n",
      "Hz,Sensitivity (dB),Other,Unit\n10,-26.0206,50,mV/Pa\n",
      "Hz,Sensitivity (mV/Pa),Error,Unit\n10,50,0.1,dB\n",
      "Hz,mV/Pa,Note\n10,50,dbl checked\n",
      "freq_hz,sens_mVPa\n10,50\n",
      "FreqHz,SensitivityMvPerPa\n10,50\n",
      "Frequency..Hz.,Sensitivity..mV.Pa.\n10,50\n",
      "freq,sens_mv_g\n10,50\n",
      "freq,sens_dB_mVPa\n10,33.9794\n",
      "Hz,Sensitivity at 20 dB gain (mV/Pa)\n10,50\n",
      "Hz,Microphone 2 dB re 1 mV/Pa\n10,33.9794\n",
      "Frequency,Correction factor\n10,-26.0206\n20,1\n",
      "Correction factor,Frequency\n-26.0206,10\n",
      "freq,cal_factor\n10,-26.0206\n",
      "Hz,Response (on/off axis)\n10,-26.0206\n",
      "Hz,avg\n10,-26.0206\n",
      "Microphone 4189, 50 mV/Pa\n10,-26.0206\n",
      "Frequency response, 50 mV/Pa\n10,-26.0206\n",
      "Microphone 4189, -26 dB (50 mV/Pa)\n10,-26.0206\n",
      "Microphone 4189, mV/Pa: 50\n10,-26.0206\n",
      "Sensitivity in mV/Pa: 50\nf,level\n10,-26.0206\n",
  };
  for (guint i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (GBytes) contents = wrap (files[i]);
    g_autoptr (SpecTable) table = spec_calibration_parse_table (contents, NULL, &error);
    if (!table || table->values[0] != 10 || fabs (table->values[1] - 20 * log10 (0.05)) > 1e-4)
      g_test_fail_printf ("%s\n%s", files[i], error ? error->message : "gives another point");
    fuzz_parser (spec_calibration_parse_table, contents, 20);
  }
}

static void
test_a_title_leaves_positive_decibels_alone (void)
{
  g_autoptr (GBytes) contents = wrap ("Microphone 4189, 50 mV/Pa\n10,0.5\n20,0.25\n");
  g_autoptr (SpecTable) table = spec_calibration_parse_table (contents, NULL, NULL);
  g_assert_nonnull (table);
  g_assert_cmpfloat (table->values[1], ==, 0.5);
}

static void
test_doubt_names_the_line (void)
{
  static const char *const rows[][2] = {
      {"10;-172\n1.250;-170\n", "Line 2, \"1.250;-170\", has a frequency whose mark"},
      {"10\t-172\n1,250\t-170\n", "Line 2"},
      {"10;-172,5\n\n20;-170.5\n", "Line 3, \"20;-170.5\", mixes"},
      {"Hz,dB\n10,-172,5\n20,-170,5\n", "Line 2"},
      {"10,-172\n20,-170,5\n", "Line 2, \"20,-170,5\", has more cells"},
      {"10,-172,5\n", "Line 1, \"10,-172,5\", has several numbers"},
      {"Hz;Left (dB);Right (dB)\n10;-172;-171\n", "Line 2"},
      {"10,-172\n20,-170\n10,-171\n",
          "Line 3, \"10,-171\", gives another level for the frequency of line 1"},
      {"-172,10\n-170,20\n", "Line 1"},
      {"10,-172\n20,1e3\n", "Line 2"},
      {"Good in the kHz range\nf,level\n10,-172\n", "Line 1"},
      {"10,-172\nSecond sensor\n20,-170\n", "Line 2, \"Second sensor\", stands between"},
      {"Hz,dB\nNaN,-172\n20,-170\n", "Line 2"},
      {"10,-172\n#DIV/0!,-171\n20,-170\n", "Line 2"},
      {"Hz,dB\n10,\n20,-170\n", "Line 2"},
      {"10,-172\n20,-17O\n", "Line 2"},
      {"10,-172\nn/a,-170\n", "Line 2"},
      {"10,-172\n20,-171\n30;-170\n", "Line 3"},
      {"10,(172)\n", "Line 1"},
      {"Hz,Sensitivity (pC/Pa)\n10,0.1\n",
          "Line 1, \"Hz,Sensitivity (pC/Pa)\", gives the sensitivity neither"},
      {"Hz,Gain (linear)\n10,2\n", "another unit than dB"},
      {"Frequency,Correction factor\n10,1.02\n20,0.98\n",
          "Line 1, \"Frequency,Correction factor\", may give"},
      {"Microphone 4189, 50 mV/Pa\n10,49.5\n", "another unit than dB"},
      {"Hz,Microphone 2 mV/Pa\n10,50\n", "another unit than dB"},
      {"Frequency,Sensitivity,Phase,Unit\n10,50,3,mV/Pa\n", "Line 2, \"10,50,3,mV/Pa\", may give"},
      {"Frequency,Sensitivity,Unit\n10,0.1,pC/Pa\n", "neither in dB"},
      {"Frequency,Sensitivity,Unit\n10,170,uPa/V\n", "inverse"},
      {"freq,sens_pCPa\n10,0.1\n", "neither in dB"},
      {"freq,out_mV_rms\n10,2\n", "neither in dB"},
      {"Hz,Output (mV)\n10,2\n", "neither in dB"},
      {"Hz,dB re 1 uPa/V\n10,170\n", "inverse"},
      {"Hz,mV/Pa\n10,\n20,50\n", "Line 2, \"10,\", is not a frequency"},
      {"Hz,dB,Phase\n10,NaN,1\n20,-170,2\n", "Line 2"},
      {"Hz,Phase,dB\n10,1,\n20,2,-170\n", "Line 2"},
      {"Hz,V/uPa\n10,-170\n", "Line 2, \"10,-170\", is not a number of volts"},
      {"All values in mV/Pa\nf,level\n10,50\n", "Line 1, \"All values in mV/Pa\", may give"},
      {"Hz,dB\n", "No line holds"},
  };
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autoptr (GBytes) contents = wrap (rows[i][0]);
    expect_refusal (spec_calibration_parse_table, contents, rows[i][1]);
  }
  g_autoptr (GBytes) workbook = g_bytes_new_static ("PK\3\4\24\0\0\0", 8);
  expect_refusal (spec_calibration_parse_table, workbook, "not text");
}

static void
test_damage (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (spellings); i++) {
    g_autoptr (GBytes) contents = wrap (spellings[i]);
    fuzz_parser (spec_calibration_parse_table, contents, 50);
  }
}

void
add_calibration_tests (void)
{
  g_test_add_func ("/calibration/spellings", test_spellings);
  g_test_add_func ("/calibration/units", test_units_become_decibels_re_one_volt);
  g_test_add_func ("/calibration/title", test_a_title_leaves_positive_decibels_alone);
  g_test_add_func ("/calibration/doubt-names-the-line", test_doubt_names_the_line);
  g_test_add_func ("/calibration/damage", test_damage);
}
