# Colorectal cancer: 16S genera as fractions, and logged faecal metabolites.
version: 1
citation: >-
  Sinha et al. (2016). Fecal Microbiota, Fecal Metabolome, and Colorectal Cancer Interrelations.
  doi:10.1371/journal.pone.0152126.
  As curated by Muller, Algavi and Borenstein (2022; MIT licence).
abundance:
  url: https://raw.githubusercontent.com/borenstein-lab/microbiome-metabolome-curated-data/89a519d8c832008fbc6e650453e83e2f04858d02/data/processed_data/SINHA_CRC_2016/genera.tsv
  sha256: 19ef9717a162a644dbfaf811203869547e9c18ea3677d04274f61849ea725bf5
views:
  metabolites:
    url: https://raw.githubusercontent.com/borenstein-lab/microbiome-metabolome-curated-data/89a519d8c832008fbc6e650453e83e2f04858d02/data/processed_data/SINHA_CRC_2016/mtb.tsv
    sha256: 34c837a9f7326dd7f0ad42f9b93d6171b329d143f95877a0d41700112db964b6
metadata:
  url: https://raw.githubusercontent.com/borenstein-lab/microbiome-metabolome-curated-data/89a519d8c832008fbc6e650453e83e2f04858d02/data/processed_data/SINHA_CRC_2016/metadata.tsv
  sha256: b8d6e3183800bb3850949f72ae211569ffb58f07e357468f666b367ea8feb5d4
label: {column: Study.Group, case: [1], control: [0]}
diagnoses: {1: colorectal cancer, 0: no colorectal cancer}
exposures:
  - Age
  - {name: Gender, recode: {Female: 1, Male: 0}}
  - BMI
