from knn_excel.cli import main

# A batch's worker processes import this module too.
if __name__ == "__main__":
    main()
