"""Public data sets: download one on request, and build the tables that the manual uses."""

from .build import data_folder, data_sets, download_data

__all__ = ["data_folder", "data_sets", "download_data"]
