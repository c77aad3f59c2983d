#!/bin/sh
# Runs a command with Open MPI (4 or 5) or MPICH allowed to start as root and with more ranks than cores.
# Settings that are already in the environment stay.
set -eu

export OMPI_ALLOW_RUN_AS_ROOT="${OMPI_ALLOW_RUN_AS_ROOT-1}"
export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="${OMPI_ALLOW_RUN_AS_ROOT_CONFIRM-1}"
export OMPI_MCA_rmaps_base_oversubscribe="${OMPI_MCA_rmaps_base_oversubscribe-1}"
export PRTE_MCA_rmaps_default_mapping_policy="${PRTE_MCA_rmaps_default_mapping_policy-:oversubscribe}"
# All ranks are on one machine, and probing for network hardware costs about a second a run.
export OMPI_MCA_pml="${OMPI_MCA_pml-ob1}"
export OMPI_MCA_btl="${OMPI_MCA_btl-self,vader}"
export OMPI_MCA_ess_singleton_isolated="${OMPI_MCA_ess_singleton_isolated-1}"
# MPICH's ranks would spin while they wait, and keep the cores from those that work.
export MPIR_CVAR_CH4_PROGRESS_THROTTLE="${MPIR_CVAR_CH4_PROGRESS_THROTTLE-1}"
export MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT="${MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT-20}"
# A BLAS thread pool in every rank would fight the other ranks for the cores.
export OPENBLAS_NUM_THREADS="${OPENBLAS_NUM_THREADS-1}"

exec "$@"
