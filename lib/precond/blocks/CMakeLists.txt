rondo_sources(rondo_solver ams.cu cpr.cu fields.cu schur.cu structure.cu subproblem.cu)
