# Pancreatic cancer in Germany: the validation cohort of the Spanish study, with the same profiler.
version: 1
citation: Kartal et al. (2022), Gut.
ena: PRJEB42013
abundance:
  url: https://raw.githubusercontent.com/Yuli-SDU/MOCO-GCN/244cc12e94ace96951822bb8e9578db84b112c44/raw%20data/DE_OTU.csv
  sha256: 3cb1b516afb04ca0141ad47ff1a7f8645aca09bace5f725bdb868d08664fb2bd
metadata:
  url: https://raw.githubusercontent.com/psecekartal/PDAC/14ff5b39e2e969f18bcbc46bc24c54f745e515c3/metadata/Supplementary%20Tables%20GUT_revised.xlsx
  sha256: 08df57d5e5ecce778af748a2cbff2f5e97c019ac09c621a93e3ec58cf361afe0
  sheet: Supplemantary Table S3
  id: sample_alias
label: {column: subject_disease_status, case: [PC], control: [CTR]}
diagnoses: {PC: pancreatic cancer, CTR: no pancreatic cancer}
# Names and codes follow Spain's where the meaning is the same. Most controls have only age and
# gender, so the checks keep the other variables out of the models.
exposures:
  - {name: age_over_65, column: age_years, above: 65}
  - {name: age, column: age_years}
  - {name: gender, recode: {female: 1, male: 0}}
  - bmi
  - {name: smoker, recode: {smoker: 1, non-smoker: 0}}
  - alcohol
  - {name: recent_antibiotics, column: antibiotics <28d}
  - PPI
  - {name: diabetes, column: comorbidities_diabetes}
markers:
  # The file has 1 for raised, -1 for normal and 0 for not measured.
  - {name: ca19_9_raised, column: coded_ca19, recode: {-1: 0, 0: null}}
subgroups: [stage]
depth: read_count
age: age_years
