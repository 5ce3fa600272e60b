# Patients with another disease, and their controls. None is known to have colorectal cancer.
version: 1
citation: $study, as curated in curatedMetagenomicData 3 (Waldron lab; CC BY 4.0).
role: external  # `background` trains on them as non-cases
abundance:
  url: https://raw.githubusercontent.com/waldronlab/curatedMetagenomicDataAnalyses/48a90d408f733c3c0b4f49738b98b2bdf5317834/cMD3_paper_analyses/relative_abundances/usable_all_species_with_condition.tsv.bz2
  sha256: cfe2560ecbf1789859a3c2e7a0cba41444bac566eaa08d23595a5828652ffad3
profiler: MetaPhlAn
filter: {study_name: [$study]}
# Every other value of the column is a diagnosis of its own.
label: {column: study_condition, case: [CRC], control: [control]}
subject: subject_id
exposures:
  - age
  - {name: gender, recode: {female: 1, male: 0}}
  - BMI
depth: number_reads
