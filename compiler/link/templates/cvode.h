/* Callbacks by which CVODE, of SUNDIALS 6 or 7, calls the model. Its user data must be the instance:
 *
 *     CVodeInit(cvode, NAME_cvode_rhs, t0, u);
 *     CVodeSetUserData(cvode, instance);
 *
 * Vectors hold the whole state in host memory. A fault is recoverable, so CVODE tries a shorter step;
 * if it gives up, NAME_error has the last one.
 */
#ifndef ESMC_NAME_CVODE_H
#define ESMC_NAME_CVODE_H

#include "NAME.h"

#include <sundials/sundials_nvector.h>

#ifndef SUNDIALS_DOUBLE_PRECISION
#error "the model needs a SUNDIALS that was built for double precision"
#endif

static inline int NAME_cvode_status(int status) {
    return status == NAME_OK ? 0 : status == NAME_FAULT ? 1 : -1;
}

/* The elements of a vector; NULL, which the model refuses, if it does not have the state's length. */
static inline double *NAME_cvode_data(N_Vector vector) {
    return (size_t)N_VGetLength(vector) == NAME_state_count() ? N_VGetArrayPointer(vector) : NULL;
}

/* A CVRhsFn. */
static inline int NAME_cvode_rhs(double t, N_Vector u, N_Vector du, void *instance) {
    return NAME_cvode_status(NAME_rhs((NAME_instance *)instance, t, NAME_cvode_data(u), NAME_cvode_data(du)));
}
@DERIVATIVES@
#endif
