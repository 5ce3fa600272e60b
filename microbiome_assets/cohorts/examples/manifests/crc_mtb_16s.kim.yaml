# Colorectal cancer: 16S counts of genera, and logged faecal metabolites.
version: 1
citation: >-
  Kim et al. (2020). Fecal Metabolomic Signatures in Colorectal Adenoma Patients Are Associated with
  Gut Microbiota and Early Events of Colorectal Cancer Pathogenesis. doi:10.1128/mBio.03186-19.
  As curated by Muller, Algavi and Borenstein (2022; MIT licence).
abundance:
  url: https://raw.githubusercontent.com/borenstein-lab/microbiome-metabolome-curated-data/89a519d8c832008fbc6e650453e83e2f04858d02/data/processed_data/KIM_ADENOMAS_2020/genera.counts.tsv
  sha256: 48d80551c68abbe89e0975838faba41c40e49c4f300e7356777cb5fcbbd85916
views:
  metabolites:
    url: https://raw.githubusercontent.com/borenstein-lab/microbiome-metabolome-curated-data/89a519d8c832008fbc6e650453e83e2f04858d02/data/processed_data/KIM_ADENOMAS_2020/mtb.tsv
    sha256: 3173a610338b2821b20007d229954cae53babd301eab7ccbe4b02067f55d8d41
metadata:
  url: https://raw.githubusercontent.com/borenstein-lab/microbiome-metabolome-curated-data/89a519d8c832008fbc6e650453e83e2f04858d02/data/processed_data/KIM_ADENOMAS_2020/metadata.tsv
  sha256: 059b2da66c850162460f962cb5027024f2f9e338fd5db14328341e71d1d0ac7e
# Adenomas are neither cases nor controls.
label: {column: Study.Group, case: [Carcinoma], control: [Control]}
exposures:
  - {name: Age, recode: {50-59: 55, 60-69: 65, 70+: 75}}  # the file has bands
  - {name: Gender, recode: {Female: 1, Male: 0}}
