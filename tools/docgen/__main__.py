from tools.docgen import operator_table, pass_reference

for script in (operator_table, pass_reference):
    script.PAGE.write_text(script.make_page())
