# Colorectal cancer in Japan: MetaPhlAn 3 species, and concentrations of faecal metabolites.
version: 1
citation: >-
  Yachida et al. (2019). Metagenomic and metabolomic analyses reveal distinct stage-specific
  phenotypes of the gut microbiota in colorectal cancer. doi:10.1038/s41591-019-0458-7.
  As curated by Muller, Algavi and Borenstein (2022; MIT licence).
  Species from curatedMetagenomicData 3 (Waldron lab; CC BY 4.0).
# A table of many studies, in which the sample 10021 has the subject_id sub_10021.
abundance:
  url: https://raw.githubusercontent.com/waldronlab/curatedMetagenomicDataAnalyses/48a90d408f733c3c0b4f49738b98b2bdf5317834/cMD3_paper_analyses/relative_abundances/usable_all_species_with_condition.tsv.bz2
  sha256: cfe2560ecbf1789859a3c2e7a0cba41444bac566eaa08d23595a5828652ffad3
  id: subject_id
  id_prefix: sub_
profiler: MetaPhlAn
views:
  metabolites:
    url: https://raw.githubusercontent.com/borenstein-lab/microbiome-metabolome-curated-data/89a519d8c832008fbc6e650453e83e2f04858d02/data/processed_data/YACHIDA_CRC_2019/mtb.tsv
    sha256: b1fa4d0b2160c221d55ade9ba13303b76c52b85601b10f00e23d4effdc293fe2
metadata:
  url: https://raw.githubusercontent.com/borenstein-lab/microbiome-metabolome-curated-data/89a519d8c832008fbc6e650453e83e2f04858d02/data/processed_data/YACHIDA_CRC_2019/metadata.tsv
  sha256: aca580f5793223e218c627ee2d34fb5953ff1b1debd0ec44c6a5e7362b8ed7e4
filter: {study_name: [YachidaS_2019], Dataset: [YACHIDA_CRC_2019]}
# Multiple polyps (MP) and a history of surgery (HS) are neither cases nor controls.
label: {column: Study.Group, case: [Stage_0, Stage_I_II, Stage_III_IV], control: [Healthy]}
exposures:
  - Age
  - {name: Gender, recode: {Female: 1, Male: 0}}
  - BMI
depth: number_reads
