
#include <stdlib.h>
#include <sunmatrix/sunmatrix_sparse.h>

/* A CVLsJacTimesVecFn, for CVodeSetJacTimes. */
static inline int NAME_cvode_jvp(N_Vector v, N_Vector jv, double t, N_Vector u, N_Vector du, void *instance,
                                 N_Vector spare) {
    (void)du, (void)spare;
    return NAME_cvode_status(
        NAME_jvp((NAME_instance *)instance, t, NAME_cvode_data(u), NAME_cvode_data(v), NAME_cvode_data(jv)));
}

/* A matrix of compressed rows with room for the Jacobian and a diagonal, for a solver such as KLU; NULL on failure. */
static inline SUNMatrix NAME_cvode_matrix(NAME_instance *instance, SUNContext context) {
    sunindextype rows = (sunindextype)NAME_state_count();
    return SUNSparseMatrix(rows, rows, (sunindextype)NAME_jacobian_nonzeros(instance) + rows, CSR_MAT, context);
}

/* Writes the pattern, which CVODE clears before each Jacobian, in the index type that SUNDIALS was built with. */
static inline int NAME_cvode_pattern(NAME_instance *instance, size_t nonzeros, SUNMatrix matrix) {
    sunindextype *starts = SUNSparseMatrix_IndexPointers(matrix), *columns = SUNSparseMatrix_IndexValues(matrix);
#ifdef SUNDIALS_INT64_T
    (void)nonzeros;
    return NAME_jacobian_pattern(instance, starts, columns);
#else
    size_t rows = NAME_state_count(), k;
    int64_t *wide = (int64_t *)malloc((rows + 1 + nonzeros) * sizeof *wide);
    int status = wide ? NAME_jacobian_pattern(instance, wide, wide + rows + 1) : NAME_EXHAUSTED;
    for (k = 0; status == NAME_OK && k <= rows; k++) starts[k] = (sunindextype)wide[k];
    for (k = 0; status == NAME_OK && k < nonzeros; k++) columns[k] = (sunindextype)wide[rows + 1 + k];
    free(wide);
    return status;
#endif
}

/* A CVLsJacFn, for CVodeSetJacFn with a matrix from NAME_cvode_matrix. */
static inline int NAME_cvode_jacobian(double t, N_Vector u, N_Vector du, SUNMatrix matrix, void *user_data,
                                      N_Vector spare1, N_Vector spare2, N_Vector spare3) {
    NAME_instance *instance = (NAME_instance *)user_data;
    size_t nonzeros = NAME_jacobian_nonzeros(instance);
    int status;
    (void)du, (void)spare1, (void)spare2, (void)spare3;
    if (SUNMatGetID(matrix) != SUNMATRIX_SPARSE || SUNSparseMatrix_SparseType(matrix) != CSR_MAT) return -1;
    if ((size_t)SUNSparseMatrix_Rows(matrix) != NAME_state_count()) return -1;
    if ((size_t)SUNSparseMatrix_NNZ(matrix) < nonzeros && SUNSparseMatrix_Reallocate(matrix, (sunindextype)nonzeros)) return -1;
    status = NAME_cvode_pattern(instance, nonzeros, matrix);
    if (status == NAME_OK) status = NAME_jacobian(instance, t, NAME_cvode_data(u), SUNSparseMatrix_Data(matrix));
    return NAME_cvode_status(status);
}
