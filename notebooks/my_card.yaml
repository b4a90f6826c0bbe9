# Runs a study on your card:
#   papermill 02_grid_latency.ipynb out.ipynb -f my_card.yaml
# A name that the notebook's parameters cell lacks is refused.

# measure: an error with no GPU. replay: never measure. auto: whichever the machine allows.
mode: measure
# full or quick
preset: full
# The table goes to <results>/<device>/<run>/<study>.csv.
results: my-results
# null names the run by the time. Give several studies one name to keep them in one folder.
run: null
# The study's own axes, such as [2, 8, 32]. null leaves the choice to the study.
participants: null
