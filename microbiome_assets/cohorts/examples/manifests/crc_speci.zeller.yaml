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
label: {column: diagnosis, case: [5], control: [0, 1]}
diagnoses: {5: colorectal cancer, 0: healthy, 1: small adenoma}
exposures:
  - age
  - {name: gender, recode: {1: 1, 2: 0, female: 1, male: 0}}  # the file has 1 for female
  - bmi
markers: [fobt]
subgroups:
  - {name: stage, column: crc_stage, recode: {0: null}}  # the file has 0 for no cancer
settings: {folds: 10}
