# Colorectal cancer in France: specI species profiles, as the SIAMCAT package ships them.
version: 1
citation: >-
  Zeller G, et al. (2014). Potential of fecal microbiota for early-stage detection of colorectal
  cancer. Molecular Systems Biology 10, 766.
ena: PRJEB6070
abundance:
  url: https://raw.githubusercontent.com/zellerlab/siamcat/6fcb862126985515560c663df6fb187bf1bd3d9c/inst/extdata/feat_crc_zeller_msb_mocat_specI.tsv
  sha256: 685f5522397352b0e49779902833c9b1578c95ae5b0bfc0a370397f43bad63b7
profiler: specI
metadata:
  url: https://raw.githubusercontent.com/zellerlab/siamcat/6fcb862126985515560c663df6fb187bf1bd3d9c/inst/extdata/num_metadata_crc_zeller_msb_mocat_specI.tsv
  sha256: 436d94b1c9eeb48fe9aaec3c0e757f59301c792aad5d46220b1e9b9634dfd3eb
# 5 is cancer, 0 is healthy and 1 is a small adenoma.
label: {column: diagnosis, case: [5], control: [0, 1]}
exposures:
  - age
  - {name: gender, recode: {1: 1, 2: 0, female: 1, male: 0}}  # the file has 1 for female
  - bmi
markers: [fobt]
settings: {folds: 10}
