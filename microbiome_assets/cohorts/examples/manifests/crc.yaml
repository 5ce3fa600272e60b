# Colorectal cancer: one study's MetaPhlAn 3 profiles, out of a table of many studies.
version: 1
citation: $study, as curated in curatedMetagenomicData 3 (Waldron lab; CC BY 4.0).
# The metadata stands in rows of the same table.
abundance:
  url: https://raw.githubusercontent.com/waldronlab/curatedMetagenomicDataAnalyses/48a90d408f733c3c0b4f49738b98b2bdf5317834/cMD3_paper_analyses/relative_abundances/usable_all_species_with_condition.tsv.bz2
  sha256: cfe2560ecbf1789859a3c2e7a0cba41444bac566eaa08d23595a5828652ffad3
profiler: MetaPhlAn
filter: {study_name: [$study]}
label: {column: study_condition, case: [CRC], control: [control]}
subject: subject_id
exposures:
  - age
  - {name: gender, recode: {female: 1, male: 0}}
  - BMI
subgroups:
  - {name: stage, column: ajcc, recode: {i: 1, ii: 2, iii: 3, iv: 4}}  # four studies have it
depth: number_reads
