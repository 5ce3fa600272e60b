# Colorectal cancer in the USA and Canada: 16S OTU counts from mothur.
version: 1
citation: >-
  Baxter NT, Ruffin MT, Rogers MAM, Schloss PD (2016). Microbiota-based model improves the
  sensitivity of fecal immunochemical test for detecting colonic lesions. Genome Medicine 8, 37.
ena: PRJNA290926
abundance:
  url: https://raw.githubusercontent.com/SchlossLab/Baxter_glne007Modeling_GenomeMed_2015/7355ed3314afd4cd4109de1e6d2e067ba0395e5d/data/glne007.final.an.unique_list.0.03.subsample.0.03.filter.shared
  sha256: ed82cf3b3699088575e0e06a3dfac3ef30220a84b687b7593caee034b24fed6a
taxonomy:
  url: https://raw.githubusercontent.com/SchlossLab/Baxter_glne007Modeling_GenomeMed_2015/7355ed3314afd4cd4109de1e6d2e067ba0395e5d/data/glne007.final.an.unique_list.0.03.cons.taxonomy
  sha256: 668f8fde192a30530d18e820d1ee9915ea917205ff4ce5a3d2b071b320018083
metadata:
  url: https://raw.githubusercontent.com/SchlossLab/Baxter_glne007Modeling_GenomeMed_2015/7355ed3314afd4cd4109de1e6d2e067ba0395e5d/data/metadata.tsv
  sha256: cfb8e57116251e37904a0e7f45c96ee042ca9907732c835598a6be28c7deb381
# Adenomas are neither cases nor controls.
label: {column: dx, case: [cancer], control: [normal]}
exposures:
  - Age
  - {name: Gender, recode: {f: 1, m: 0}}
  - Smoke
  - Diabetic
  - Hx_Fam_CRC
  - Height
  - Weight
  - BMI
  - White
  - Black
  - Asian
  - Ethnic
  - NSAID
markers: [fit_result]
subgroups:
  - {name: stage, recode: {0: null}}  # the file has 0 for no cancer
batch: Site
settings: {folds: 5}
